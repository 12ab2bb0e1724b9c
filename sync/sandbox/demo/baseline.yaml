apiVersion: v1
kind: Namespace
metadata:
  name: platform
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: telemetry
  namespace: platform
data:
  collector: otel.example.com:4317
  sampling: "0.1"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: log-agent
  namespace: platform
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-ingress
  namespace: platform
spec:
  podSelector: {}
  policyTypes: [Ingress]
---
apiVersion: v1
kind: Secret
metadata:
  name: log-agent-tls
  namespace: platform
  annotations:
    fleetui/issue-cert: log-agent
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: log-agent
  namespace: platform
spec:
  selector:
    matchLabels: {app: log-agent}
  template:
    metadata:
      labels: {app: log-agent}
    spec:
      serviceAccountName: log-agent
      containers:
        - name: agent
          image: example.com/log-agent:1
