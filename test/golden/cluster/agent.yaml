apiVersion: v1
kind: Namespace
metadata:
  name: keelson-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
    keelson.dev/runtime-id: id
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: keelson-agent
  namespace: keelson-system
  labels:
    keelson.dev/runtime-id: id
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
rules:
  - apiGroups:
      - ""
    resources:
      - nodes
    verbs:
      - list
  - apiGroups:
      - apps
    resources:
      - deployments
      - statefulsets
      - daemonsets
    verbs:
      - list
  - apiGroups:
      - source.toolkit.fluxcd.io
    resources:
      - gitrepositories
      - buckets
      - ocirepositories
      - helmrepositories
    verbs:
      - list
  - apiGroups:
      - kustomize.toolkit.fluxcd.io
    resources:
      - kustomizations
    verbs:
      - list
  - apiGroups:
      - helm.toolkit.fluxcd.io
    resources:
      - helmreleases
    verbs:
      - list
metadata:
  name: keelson-agent
  labels:
    keelson.dev/runtime-id: id
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: keelson-agent
subjects:
  - kind: ServiceAccount
    name: keelson-agent
    namespace: keelson-system
metadata:
  name: keelson-agent
  labels:
    keelson.dev/runtime-id: id
---
apiVersion: v1
kind: ConfigMap
data:
  agent.mjs: <the bundle of agent/>
metadata:
  name: keelson-agent
  namespace: keelson-system
  labels:
    keelson.dev/runtime-id: id
---
apiVersion: v1
kind: Secret
metadata:
  name: keelson-agent-env
  namespace: keelson-system
  labels:
    keelson.dev/runtime-id: id
---
apiVersion: apps/v1
kind: Deployment
spec:
  replicas: 1
  revisionHistoryLimit: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: keelson-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: keelson-agent
    spec:
      serviceAccountName: keelson-agent
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - key: node-role.kubernetes.io/control-plane
          operator: Exists
        - key: node-role.kubernetes.io/controlplane
          operator: Exists
        - key: node-role.kubernetes.io/etcd
          operator: Exists
        - key: node.kubernetes.io/not-ready
          operator: Exists
          effect: NoExecute
          tolerationSeconds: 1
        - key: node.kubernetes.io/unreachable
          operator: Exists
          effect: NoExecute
          tolerationSeconds: 1
      terminationGracePeriodSeconds: 5
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: agent
          image: docker.io/library/node:24.11.1-alpine
          command:
            - node
            - --max-semi-space-size=1
            - --max-old-space-size=96
            - --gc-global
            - --max-opt=0
            - --single-threaded
            - /agent/agent.mjs
          envFrom:
            - secretRef:
                name: keelson-agent-env
          env:
            - name: KEELSON_RUNTIME_ID
              value: id
            - name: KEELSON_INTERVAL_SECONDS
              value: "60"
            - name: KEELSON_HEARTBEAT_URL
              valueFrom:
                secretKeyRef:
                  name: keelson-agent-credential
                  key: url
            - name: KEELSON_INSTALLATION
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['keelson.dev/installation']
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            limits:
              cpu: 500m
              memory: 160Mi
          readinessProbe:
            httpGet:
              path: /readyz
              port: 8080
            timeoutSeconds: 5
            periodSeconds: 5
          livenessProbe:
            httpGet:
              path: /healthz
              port: 8080
            timeoutSeconds: 5
            periodSeconds: 30
            initialDelaySeconds: 30
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
          volumeMounts:
            - name: program
              mountPath: /agent
              readOnly: true
            - name: credential
              mountPath: /credential
              readOnly: true
      volumes:
        - name: program
          configMap:
            name: keelson-agent
        - name: credential
          secret:
            secretName: keelson-agent-credential
metadata:
  name: keelson-agent
  namespace: keelson-system
  labels:
    keelson.dev/runtime-id: id
