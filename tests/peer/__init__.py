"""nodeward beside the real Karpenter, whose controller `KARPENTER_BIN` names."""
