apiVersion: v2
name: nodeward
description: Keeps Karpenter's AWS node classes, and the nodes made from them, in order
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
keywords: [karpenter, aws, eks, drift]
