# The bots: one pod, whose volume holds the record. They need the Secret `patchroom`, with the keys
# SYNAPSE_SECRET, GITHUB_TOKEN and WORKER_KEY, and the model provider's key variable.
apiVersion: v1
kind: ConfigMap
metadata: {name: patchroom}
data:
  patchroom.yaml: |
    owners: ["@ada:example.org"]
    matrix: {homeserver: "https://matrix.example.org", shared_secret: "${SYNAPSE_SECRET}"}
    github: {token: "${GITHUB_TOKEN}"}
    web: {listen: "0.0.0.0:8470", public_url: "https://patchroom.example.org"}
    jobs: {temporal: "temporal:7233", listen: "0.0.0.0:8471", key: "${WORKER_KEY}"}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: patchroom}
spec:
  serviceName: patchroom
  # Never more: a home has one bot process.
  replicas: 1
  selector: {matchLabels: {app: patchroom}}
  template:
    metadata: {labels: {app: patchroom}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15
      # For bubblewrap, with procMount and the two profiles below.
      hostUsers: false
      # A change of group at each start would open the private files to it.
      securityContext: {runAsNonRoot: true, fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: bots
          image: patchroom
          imagePullPolicy: IfNotPresent
          args: [sh, -ec, "install -D -m 600 -t $PATCHROOM_HOME /settings/patchroom.yaml; exec patchroom up"]
          envFrom: [{secretRef: {name: patchroom}}]
          ports: [{name: web, containerPort: 8470}, {name: workers, containerPort: 8471}]
          readinessProbe: {httpGet: {path: /healthz, port: web}, timeoutSeconds: 5}
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 2Gi}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            procMount: Unmasked
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: settings, mountPath: /settings}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: settings, configMap: {name: patchroom}}
  volumeClaimTemplates:
    # Block storage. SQLite's WAL doesn't work on a network filesystem.
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOncePod], resources: {requests: {storage: 20Gi}}}
---
# Point your TLS ingress at `web`. `workers` is TCP with TLS of its own, and needs no ingress.
apiVersion: v1
kind: Service
metadata: {name: patchroom}
spec:
  selector: {app: patchroom}
  ports: [{name: web, port: 8470}, {name: workers, port: 8471}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: patchroom}
spec:
  podSelector: {matchLabels: {app: patchroom}}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: web}]
    - ports: [{port: workers}]
      from: [{podSelector: {matchLabels: {app: patchroom-worker}}}]
