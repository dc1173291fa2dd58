# The digest that a repair compares, without any host: 40754477c89bd2228add5864a2affca0cccb5f124f7cc565d88e2cca79c59754
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: keelson:network
  labels:
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: 295584741a6eaacce27b4d073cae6e99596281ab46865407bb5b5876f784b995
rules:
  - apiGroups:
      - ""
    resources:
      - nodes
    verbs:
      - list
      - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: keelson:network
  labels:
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: e1e80c4beb606b3d28d5968209cfd3311590b68e2b296d40ef8d154810432133
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: keelson:network
subjects:
  - kind: Group
    name: keelson:network
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: keelson:network-policy
  labels:
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: db2844f3a545fc5fc9346cd087713a2e511b1241274ebd5622ebd5bc56703ebb
rules:
  - apiGroups:
      - ""
    resources:
      - endpoints
      - namespaces
      - nodes
      - pods
      - services
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - discovery.k8s.io
    resources:
      - endpointslices
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - networking.k8s.io
    resources:
      - networkpolicies
    verbs:
      - get
      - list
      - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: keelson:network-policy
  labels:
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: a7c976cabc8837bbcd9eba3ed6f7e84f87d405185f78f1873e534198b60714d8
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: keelson:network-policy
subjects:
  - kind: Group
    name: keelson:network
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: keelson-probe
  namespace: kube-system
  labels:
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: ea47750196808912c4ecd17e26ad18e4dfb30cee9c317d4e8ea58536c9d24c72
spec:
  podSelector:
    matchLabels:
      k8s-app: keelson-probe
  policyTypes:
    - Ingress
    - Egress
  ingress:
    - {}
  egress:
    - {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: keelson:admins
  labels:
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: 14c5f4d72b00248268f08f1084d29f21d1c076856c16e3fe150532efcc7e7f50
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
  - kind: Group
    name: keelson:admins
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: keelson:kubelet-api
  labels:
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: b255c3ae9638497f99c60841b42216fa5c0c207c2bcee2b9aeddd45b9eb3dfdc
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:kubelet-api-admin
subjects:
  - kind: User
    name: kube-apiserver-kubelet-client
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: coredns
  namespace: kube-system
  labels:
    k8s-app: kube-dns
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: 166d3039351b68bb60fccc27dde2c1f28e59e7ad9d6faeede527f8725e51aecc
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: keelson:coredns
  labels:
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: 4ea0dc35968b69ed7f5cf1f4cdbfb27997b6e7cbc99a16ac3c4ce34b83094274
rules:
  - apiGroups:
      - ""
    resources:
      - endpoints
      - services
      - pods
      - namespaces
    verbs:
      - list
      - watch
  - apiGroups:
      - discovery.k8s.io
    resources:
      - endpointslices
    verbs:
      - list
      - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: keelson:coredns
  labels:
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: a4c3e3e4480054780c5a1b65303f49eb59fadad3a5d17c626b8edb7051838eb7
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: keelson:coredns
subjects:
  - kind: ServiceAccount
    name: coredns
    namespace: kube-system
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: coredns
  namespace: kube-system
  labels:
    k8s-app: kube-dns
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: 1d6637067654b4aa11d5ddfcba9239a0d4c48d3ab1dc0fb24d08179a8d5d2a22
data:
  Corefile: |
    .:53 {
      errors
      health {
        lameduck 5s
      }
      ready
      kubernetes cluster.local in-addr.arpa ip6.arpa {
        pods insecure
        fallthrough in-addr.arpa ip6.arpa
      }
      prometheus :9153
      forward . /etc/resolv.conf
      cache 30
      loop
      loadbalance
    }
---
apiVersion: v1
kind: Service
metadata:
  name: kube-dns
  namespace: kube-system
  labels:
    k8s-app: kube-dns
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: d78ae8b6b739671b7c04dc321b05adc9fdf92a30d6ee818dd3122c4f5f0c10ad
spec:
  selector:
    k8s-app: kube-dns
  clusterIP: 10.43.0.10
  ports:
    - name: dns
      port: 53
      protocol: UDP
    - name: dns-tcp
      port: 53
      protocol: TCP
    - name: metrics
      port: 9153
      protocol: TCP
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coredns
  namespace: kube-system
  labels:
    k8s-app: kube-dns
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: 3e6285083f98f5bca15dd1c2c16e968012bbfbdbfe61cde2341362322340a031
spec:
  replicas: 2
  selector:
    matchLabels:
      k8s-app: kube-dns
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 1
  template:
    metadata:
      labels:
        k8s-app: kube-dns
      annotations:
        keelson.dev/corefile: ad6485733c3e35c3ac99a5ecf147e3562e1af7567af2c7d05192559a8b0f169c
    spec:
      serviceAccountName: coredns
      priorityClassName: system-cluster-critical
      dnsPolicy: Default
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
        sysctls:
          - name: net.ipv4.ip_unprivileged_port_start
            value: "53"
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  k8s-app: kube-dns
      containers:
        - name: coredns
          image: registry.k8s.io/coredns/coredns:v1.14.7
          args:
            - -conf
            - /etc/coredns/Corefile
          ports:
            - name: dns
              protocol: UDP
              containerPort: 53
            - name: dns-tcp
              protocol: TCP
              containerPort: 53
            - name: metrics
              protocol: TCP
              containerPort: 9153
          resources:
            requests:
              cpu: 100m
              memory: 70Mi
            limits:
              memory: 512Mi
          livenessProbe:
            httpGet:
              path: /health
              port: 8080
            initialDelaySeconds: 60
            failureThreshold: 5
          readinessProbe:
            httpGet:
              path: /ready
              port: 8181
            periodSeconds: 2
            failureThreshold: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop:
                - ALL
              add:
                - NET_BIND_SERVICE
          volumeMounts:
            - name: config
              mountPath: /etc/coredns
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: coredns
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: keelson-coredns
  namespace: kube-system
  labels:
    k8s-app: kube-dns
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: 4c271596acd8ed10c2d6e8486b33c0b7a9b148216df0f56c40dbf58d1ea2e845
spec:
  selector:
    matchLabels:
      k8s-app: kube-dns
  maxUnavailable: 2
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: keelson-removed-nodes
  labels:
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: f2c913da134fc9fd763ffbde9eb800f7e4e00ca2a41d14716dbcce73f1ec2870
spec:
  matchConstraints:
    resourceRules:
      - apiGroups:
          - ""
        apiVersions:
          - v1
        operations:
          - CREATE
        resources:
          - nodes
  validations:
    - expression: '!(request.userInfo.username in ["system:node:n6"])'
      reason: Invalid
      message: This node was removed from the cluster. Clean its host with 'keelson node reset', or put it back in the spec.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: keelson-removed-nodes
  labels:
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: 9a78685593de110b0f479228eaa19ddcca6ad385fd496a7aa38f568454ee4c7b
spec:
  policyName: keelson-removed-nodes
  validationActions:
    - Deny
