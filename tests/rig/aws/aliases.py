"""Where AWS publishes the images of each family."""

from rig.common import KUBERNETES_VERSION


def parameter_paths(alias: str, kubernetes: str = KUBERNETES_VERSION) -> dict[str, str]:
    """The SSM path of each image of an alias such as `al2023@latest`, by `<architecture>/<variant>`."""
    family, version = alias.split("@")
    eks = f"/aws/service/eks/optimized-ami/{kubernetes}"

    def release(node: str) -> str:
        return "recommended" if version == "latest" else f"amazon-eks-{node}-{kubernetes}-{version}"

    if family == "al2":
        return {
            "x86_64/standard": f"{eks}/amazon-linux-2/{release('node')}/image_id",
            "arm64/standard": f"{eks}/amazon-linux-2-arm64/{release('arm64-node')}/image_id",
            "x86_64/nvidia": f"{eks}/amazon-linux-2-gpu/{release('gpu-node')}/image_id",
        }
    if family == "al2023":
        kinds = ["x86_64/standard", "x86_64/nvidia", "x86_64/neuron", "arm64/standard", "arm64/nvidia"]
        return {
            k: f"{eks}/amazon-linux-2023/{k}/{release('node-al2023-' + k.replace('/', '-'))}/image_id" for k in kinds
        }
    if family == "bottlerocket":
        base = f"/aws/service/bottlerocket/aws-k8s-{kubernetes}"
        return {
            f"{arch}/{variant}": f"{base}{suffix}/{arch}/{version.lstrip('v')}/image_id"
            for arch in ("x86_64", "arm64")
            for variant, suffix in (("standard", ""), ("nvidia", "-nvidia"))
        }
    if family == "ubuntu":
        base = f"/aws/service/canonical/ubuntu/eks/20.04/{kubernetes}/stable/current"
        return {
            "x86_64/standard": f"{base}/amd64/hvm/ebs-gp2/ami-id",
            "arm64/standard": f"{base}/arm64/hvm/ebs-gp2/ami-id",
        }
    if family.startswith("windows"):
        image = f"Windows_Server-{family.removeprefix('windows')}-English-Core-EKS_Optimized-{kubernetes}"
        return {"x86_64/standard": f"/aws/service/ami-windows-latest/{image}/image_id"}
    raise ValueError(f"no image family {family}")
