{{/* The host's paths that a worker reads, by the name of the volume. */}}
{{- define "holdfast.hostMounts" -}}
host-boot: {host: /boot, pod: /host-boot}
host-os-release: {host: /etc/os-release, pod: /host-etc/os-release}
host-sys: {host: /sys, pod: /host-sys}
host-usr-lib: {host: /usr/lib, pod: /host-usr/lib}
host-lib: {host: /lib, pod: /host-lib}
host-proc-swaps: {host: /proc/swaps, pod: /host-proc/swaps}
{{- if .Values.worker.mountUsrSrc }}
host-usr-src: {host: /usr/src, pod: /host-usr/src}
{{- end }}
features-d: {host: /etc/kubernetes/node-feature-discovery/features.d/, pod: /etc/kubernetes/node-feature-discovery/features.d/}
{{- end -}}

{{/* The same for the topology updater. */}}
{{- define "holdfast.kubeletMounts" -}}
{{- with .Values.topologyUpdater -}}
host-sys: {host: /sys, pod: /host-sys}
{{- $socket := include "holdfast.kubeletSocket" . }}
{{- /* A mount of the socket itself keeps the dead one when the kubelet restarts. But another folder could be all of /run. */}}
{{- if eq (dir $socket | base) "pod-resources" }}
kubelet-podresources: {host: {{ dir $socket | quote }}, pod: /host-var/lib/kubelet-podresources}
{{- else }}
kubelet-podresources: {host: {{ quote $socket }}, pod: {{ printf "/host-var/lib/kubelet-podresources/%s" (base $socket) | quote }}}
{{- end }}
{{- with .kubeletStateDir }}
{{- /* Without propagation, it would keep the volumes of pods mounted after they have gone. */}}
kubelet-state-files: {host: {{ quote . }}, pod: /host-var/lib/kubelet, propagation: HostToContainer}
{{- end }}
{{- with .kubeletConfigPath }}
kubelet-config: {host: {{ quote . }}, pod: /host-var/kubelet-config, type: File}
{{- end }}
{{- end -}}
{{- end -}}

{{/* It takes the topology updater's values. */}}
{{- define "holdfast.kubeletSocket" -}}
{{- .kubeletPodResourcesSockPath | default (printf "%s/pod-resources/kubelet.sock" (.kubeletStateDir | default "/var/lib/kubelet")) -}}
{{- end -}}

{{/* The end of a workload: its container's mounts, and its volumes. It takes (root, role, the host's paths). */}}
{{- define "holdfast.volumes" -}}
{{- $config := printf "nfd-%s-conf" (kebabcase (index . 1)) -}}
{{- "    volumeMounts:" }}
      - {name: {{ $config }}, mountPath: /etc/kubernetes/node-feature-discovery, readOnly: true}
      {{- range $name, $path := last . }}
      - {name: {{ $name }}, mountPath: {{ $path.pod }}, readOnly: true{{ with $path.propagation }}, mountPropagation: {{ . }}{{ end }}}
      {{- end }}
volumes:
  - name: {{ $config }}
    configMap: {name: {{ include "holdfast.componentName" (initial .) }}-conf}
  {{- range $name, $path := last . }}
  - name: {{ $name }}
    hostPath: {path: {{ quote $path.host }}{{ with $path.type }}, type: {{ . }}{{ end }}}
  {{- end }}
{{- end -}}
