"""What the tests of rollouts share, whether Karpenter or its stand-in replaces the nodes.

A RolloutEnv is one cluster with the chart installed. Each test has a PoolUnderTest in it: a NodePool with its own
EC2NodeClass, workload and NodeRollout.
"""
