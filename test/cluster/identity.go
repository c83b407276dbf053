package cluster

import (
	"context"
	"crypto/rand"
	"errors"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// Rights are what an Identity may do, in the whole cluster and in the test's namespace.
type Rights struct {
	Cluster, Namespaced []rbacv1.PolicyRule
}

// Rule allows verbs on one resource, such as "nodes/status", of an API group ("" is the core).
func Rule(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}

// Identity is a service account whose requests are counted.
type Identity struct {
	// Name is the service account's, and User its name as the API server sees it.
	Name, User string
	// Kubeconfig and Config authenticate as it.
	Kubeconfig string
	Config     *rest.Config

	env      *Env
	roleName string
}

// NewIdentity creates a service account in the test's namespace.
func (e *Env) NewIdentity(name string, rights Rights) *Identity {
	e.t.Helper()
	id := &Identity{
		Name:       name,
		User:       "system:serviceaccount:" + e.Namespace + ":" + name,
		Kubeconfig: e.path(e.Namespace + "-" + name + ".kubeconfig"),
		Config:     rest.CopyConfig(e.Config),
		env:        e,
		roleName:   e.Namespace + "-" + name,
	}
	create := metav1.CreateOptions{}
	accounts := e.Client.CoreV1().ServiceAccounts(e.Namespace)
	_, err := accounts.Create(e.Ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}, create)
	e.Must(err)
	token, err := accounts.CreateToken(e.Ctx, name, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(credentialLifetime.Seconds()))},
	}, create)
	e.Must(err)
	id.Config.BearerToken = token.Status.Token
	e.Must(writeKubeconfig(id.Kubeconfig, id.Config, e.Namespace))

	named := metav1.ObjectMeta{Name: id.roleName}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: e.Namespace, Name: name}}
	_, err = e.Client.RbacV1().ClusterRoleBindings().Create(e.Ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: named, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: id.roleName},
	}, create)
	e.Must(err)
	_, err = e.Client.RbacV1().RoleBindings(e.Namespace).Create(e.Ctx, &rbacv1.RoleBinding{
		ObjectMeta: named, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: id.roleName},
	}, create)
	e.Must(err)
	id.SetRights(rights)
	return id
}

// SetRights replaces the identity's rights, and waits until the API server enforces the new ones.
// As in any cluster, watches that are already open stay open.
func (id *Identity) SetRights(rights Rights) {
	e := id.env
	e.t.Helper()
	// Each role also grants a made-up right, which shows when the authorizer has seen this version.
	const group = "holdfast.invalid"
	clusterMark, namespacedMark := rand.Text(), rand.Text()
	named := metav1.ObjectMeta{Name: id.roleName}
	// An update of a role creates it if need be.
	_, err := e.Client.RbacV1().ClusterRoles().Update(e.Ctx, &rbacv1.ClusterRole{
		ObjectMeta: named, Rules: append([]rbacv1.PolicyRule{Rule(group, clusterMark, "get")}, rights.Cluster...),
	}, metav1.UpdateOptions{})
	e.Must(err)
	_, err = e.Client.RbacV1().Roles(e.Namespace).Update(e.Ctx, &rbacv1.Role{
		ObjectMeta: named, Rules: append([]rbacv1.PolicyRule{Rule(group, namespacedMark, "get")}, rights.Namespaced...),
	}, metav1.UpdateOptions{})
	e.Must(err)

	for _, mark := range []string{clusterMark, namespacedMark} {
		e.wait("the rights of "+id.Name, func(ctx context.Context) error {
			review, err := e.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
				Spec: authorizationv1.SubjectAccessReviewSpec{
					User:               id.User,
					ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: e.Namespace, Group: group, Resource: mark, Verb: "get"},
				},
			}, metav1.CreateOptions{})
			if err == nil && !review.Status.Allowed {
				return errors.New("not in force yet")
			}
			return err
		})
	}
}

// Requests returns, in order of arrival, every request of this identity that the API server had
// received when the call began, with its outcome. To count from some point on, slice a later
// result by the length of an earlier one.
func (id *Identity) Requests() Requests {
	e := id.env
	e.t.Helper()
	// The log is written before a request is handled, so nothing that was received is missing.
	received, err := e.audit.requests(id.User)
	e.Must(err)
	e.wait("the audit log of "+id.Name, func(context.Context) error {
		all, err := e.audit.requests(id.User)
		if err != nil {
			return finalError{err}
		}
		received = all[:len(received)]
		if pending := received.Where(func(r Request) bool { return r.pending }); len(pending) > 0 {
			return errors.New("no answer yet to:\n" + pending.String())
		}
		return nil
	})
	return received
}
