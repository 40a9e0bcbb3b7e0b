# The workers, as many as you like. They need the Secret `patchroom-worker`, with WORKER_KEY and the model
# provider's key variable. It must hold no Matrix or GitHub credential.
apiVersion: v1
kind: ConfigMap
metadata: {name: patchroom-worker}
data:
  patchroom.yaml: |
    jobs: {temporal: "temporal:7233", bots: "patchroom:8471", key: "${WORKER_KEY}"}
    jobs_at_once: 2
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: patchroom-worker}
spec:
  replicas: 2
  selector: {matchLabels: {app: patchroom-worker}}
  template:
    metadata: {labels: {app: patchroom-worker}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15
      # For bubblewrap, with procMount and the two profiles below.
      hostUsers: false
      securityContext: {runAsNonRoot: true, fsGroup: 10001}
      containers:
        - name: worker
          image: patchroom
          imagePullPolicy: IfNotPresent
          args: [sh, -ec, "install -D -m 600 -t $PATCHROOM_HOME /settings/patchroom.yaml; exec patchroom worker"]
          envFrom: [{secretRef: {name: patchroom-worker}}]
          # Each of `jobs_at_once` gates may hold 8 GB before its own cap stops it.
          resources: {requests: {cpu: "2", memory: 4Gi, ephemeral-storage: 20Gi}, limits: {memory: 18Gi}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            procMount: Unmasked
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
          volumeMounts:
            - {name: cache, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: settings, mountPath: /settings}
      volumes:
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: settings, configMap: {name: patchroom-worker}}
---
# Nothing connects to a worker.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: patchroom-worker}
spec:
  podSelector: {matchLabels: {app: patchroom-worker}}
  policyTypes: [Ingress]
