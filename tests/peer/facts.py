"""What a controller has made of the cluster and of IAM, as flat facts that two runs can be compared by."""

import re
import time

from rig.common import CLUSTER_NAME, Json, eventually
from rig.fleet import Fleet, K, condition
from rig.kinds import CLAIM, CLASS

Facts = dict[str, object]


def facts(fleet: Fleet) -> Facts:
    """Leaves out what differs between any two runs (times, UIDs, generated profile names) and wording."""
    found: Facts = {}
    profiles = fleet.aws.profiles()

    def described(name: str) -> tuple[object, ...]:
        profile = profiles[name]
        path = re.sub(r"[0-9a-f-]{36}", "<uid>", profile.path)
        return re.sub(rf"^{CLUSTER_NAME}_\d+$", "<generated>", name), path, profile.role, sorted(profile.tags.items())

    for node_class in fleet.cluster.items(CLASS):
        metadata, status = node_class["metadata"], dict(node_class.get("status", {}))
        prefix = f"class/{metadata['name']}"
        found[f"{prefix}/finalizers"] = metadata.get("finalizers")
        found[f"{prefix}/hash"] = _hashes(node_class)
        for entry in status.pop("conditions", []):
            fresh = entry.get("observedGeneration") == metadata["generation"]
            found[f"{prefix}/{entry['type']}"] = (entry["status"], entry["reason"], "fresh" if fresh else "stale")
        if (name := status.pop("instanceProfile", None)) in profiles:
            found[f"{prefix}/instanceProfile"] = described(name)
        # Karpenter has no fixed order for two entries of one image.
        if amis := status.get("amis"):
            ids = [image["id"] for image in amis]
            status["amis"] = sorted(amis, key=lambda image: (ids.index(image["id"]), str(image)))
        found |= {f"{prefix}/{key}": value for key, value in status.items()}

    for claim in fleet.cluster.items(CLAIM):
        if "deletionTimestamp" not in claim["metadata"]:
            prefix, drifted = f"claim/{claim['metadata']['name']}", condition(claim, "Drifted")
            found[f"{prefix}/hash"] = _hashes(claim)
            found[f"{prefix}/Drifted"] = drifted and (drifted["status"], drifted["reason"], drifted["message"])

    for owner in {profile.tags.get(K + "ec2nodeclass") for profile in profiles.values()}:
        owned = [name for name, profile in profiles.items() if profile.tags.get(K + "ec2nodeclass") == owner]
        found[f"iam/{owner}"] = sorted(map(described, owned), key=str)
    return found


def settled(fleet: Fleet, quiet: float = 15) -> Facts:
    """The facts, once they have stayed the same for `quiet` seconds."""

    def unchanged() -> Facts | None:
        before = facts(fleet)
        time.sleep(quiet)
        return before if before == facts(fleet) else None

    return eventually(unchanged, "the cluster to settle", timeout=20 * quiet)


def _hashes(resource: Json) -> Json:
    annotations = resource["metadata"].get("annotations", {})
    return {key: value for key, value in annotations.items() if "ec2nodeclass-hash" in key}
