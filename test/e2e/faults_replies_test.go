package e2e

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

func TestFaultRequestsAreRefused(t *testing.T) {
	for reason, code := range map[metav1.StatusReason]int{
		metav1.StatusReasonTooManyRequests: http.StatusTooManyRequests,
		metav1.StatusReasonInternalError:   http.StatusInternalServerError,
	} {
		t.Run(string(reason), func(t *testing.T) {
			r := newFaultRig(t, zeroGraces...).start()
			verify, refuse := r.guard(cluster.LacksAnnotation(holds)), answerWith(code, reason)
			var masterWatches, masterWrites, workerWrites strikes
			r.masterProxy.Inject(masterWatches.on(readsInputs, refuse, refuse))
			r.workerProxy.Inject(workerWrites.on(writesNodeOrReport, refuse, refuse))
			r.masterProxy.DropWatches()
			r.workerProxy.DropWatches()
			r.change()
			masterWatches.await(r.Env, 4)
			workerWrites.await(r.Env, 2)

			r.masterProxy.Inject(masterWrites.on(writesNodeOrReport, refuse))
			r.workerProxy.Inject(nil)
			masterWrites.await(r.Env, 2)
			r.masterProxy.Inject(nil)
			r.converge()
			verify()
		})
	}
}

func TestFaultRepliesAreSlowOrLost(t *testing.T) {
	r := newFaultRig(t, zeroGraces...).start()
	verify := r.guard(cluster.LacksAnnotation(holds))
	slow := func(w http.ResponseWriter, request *http.Request, forward http.Handler) {
		forward.ServeHTTP(filteredReply{w, func(piece []byte) []byte {
			letTimePass(r.Env, 200*time.Millisecond)
			return piece
		}}, request)
	}
	landsButFails := func(w http.ResponseWriter, request *http.Request, forward http.Handler) {
		forward.ServeHTTP(httptest.NewRecorder(), request)
		answerWith(http.StatusGatewayTimeout, metav1.StatusReasonTimeout)(w, request, forward)
	}
	for _, faults := range [][2]proxyFault{{landsButFails, passOn}, {slow, slow}} {
		var master, worker strikes
		r.masterProxy.Inject(master.on(writesNodeOrReport, faults[0], faults[1]))
		r.workerProxy.Inject(worker.on(writesNodeOrReport, faults[0], faults[1]))
		r.masterProxy.DropWatches()
		r.workerProxy.DropWatches()
		// The second change overtakes replies to the first. Both converge while the fault lasts.
		r.change()
		master.await(r.Env, 1)
		r.change()
		r.converge()
		worker.await(r.Env, 2)
		verify()
	}
}

func TestFaultAPageOfAListIsGone(t *testing.T) {
	laterPage := func(r *http.Request) bool { return readsInputs(r) && r.URL.Query().Has("continue") }
	gone := answerWith(http.StatusGone, metav1.StatusReasonExpired)
	for name, streams := range map[string]string{"the client does not stream": "false", "the server does not stream": "true"} {
		t.Run(name, func(t *testing.T) {
			r := newFaultRig(t, append([]string{"-informer-page-size=1"}, zeroGraces...)...).start()
			verify := r.guard(cluster.LacksAnnotation(holds))
			noStreams := new(strikes).on(streamsList, answerWith(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid))
			withGonePages := func(others proxyFault, provoke func()) {
				var pages strikes
				r.masterProxy.Inject(pages.on(laterPage, gone, others))
				provoke()
				r.change()
				pages.await(r.Env, 8)
				waitUntilUnready(r.Env, r.master, "injected")
				r.masterProxy.Inject(noStreams)
				r.converge()
				verify()
			}
			r.master.Kill()
			withGonePages(noStreams, func() { r.launchMaster("KUBE_FEATURE_WatchListClient=" + streams) })
			withGonePages(new(strikes).on(resumesWatch, resumeTooLate, noStreams), r.masterProxy.DropWatches)
		})
	}
}

func TestFaultAStreamedListIsCut(t *testing.T) {
	streamsInputs := func(r *http.Request) bool { return readsInputs(r) && streamsList(r) }
	for name, last := range map[string]string{
		"silently": "",
		"by a 410": `{"type":"ERROR","object":` + statusJSON(http.StatusGone, metav1.StatusReasonExpired) + "}\n",
	} {
		t.Run(name, func(t *testing.T) {
			r := newFaultRig(t, zeroGraces...).start()
			verify := r.guard(cluster.LacksAnnotation(holds))
			r.master.Kill()
			var cuts strikes
			r.masterProxy.Inject(cuts.on(streamsInputs, cutAfterOneEvent(last)))
			r.launchMaster()
			r.change()
			// The fault stays, as with a list that takes longer than a load balancer allows. Pages get through.
			r.converge()
			cuts.await(r.Env, 2)
			verify()
		})
	}
}
