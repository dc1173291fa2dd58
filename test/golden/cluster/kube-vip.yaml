apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: keelson:kube-vip
  namespace: kube-system
  labels:
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: be098533da1e75e09858fc7cf2a562bdc6d8d07788d4f898ecf60360bbf5ea9b
rules:
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - create
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    resourceNames:
      - plndr-cp-lock
      - plndr-svcs-lock
    verbs:
      - get
      - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: keelson:kube-vip
  namespace: kube-system
  labels:
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: 1fe25d0129581d59937c1fef72e4f916eeadc030e6c62a82914ccba2cd6db5d2
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: keelson:kube-vip
subjects:
  - kind: Group
    name: keelson:kube-vip
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: keelson:kube-vip
  labels:
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: ca1e2030fc7027c7a04184cea1a4497cbb027bbfd17f5fdf1fd78f36efa6cb75
rules:
  - apiGroups:
      - ""
    resources:
      - services
    verbs:
      - get
      - list
      - watch
      - update
  - apiGroups:
      - ""
    resources:
      - services/status
    verbs:
      - update
  - apiGroups:
      - ""
    resources:
      - endpoints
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: keelson:kube-vip
  labels:
    app.kubernetes.io/managed-by: keelson
  annotations:
    keelson.dev/digest: c62ce4d8608d45459f1523bd67d9237cd5649e285d4882199fc37f40eaebbebd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: keelson:kube-vip
subjects:
  - kind: Group
    name: keelson:kube-vip
