"""Drift that a NodeRollout ignores, and what `edits.denyAbove` makes of held drift, beside Karpenter."""

import json
import time

from rig.cluster import ApiError
from rig.common import eventually
from rig.kinds import CLAIM, CLASS
from rig.live.mirror import name_of
from rollouts.edits import edit_entries, warning_for
from rollouts.env import RolloutEnv
from rollouts.pool import PoolUnderTest
from rollouts.rollout import WAIT_SECONDS, steps

HASH = "karpenter.k8s.aws/ec2nodeclass-hash"
LAUNCH = "nodeward.io/launched-with"
DISK = [{"deviceName": "/dev/xvda", "ebs": {"volumeSize": "50Gi"}}]
IGNORE = {"fields": ["spec.tags", "spec.template.metadata.labels"], "securityGroups": ["scanner-*"]}


def annotations(pool: PoolUnderTest, key: str) -> set[str]:
    return {claim["metadata"]["annotations"].get(key, "") for claim in pool.live.claims_of(pool.name)}


def wait_adopted(pool: PoolUnderTest, former: set[str]) -> set[str]:
    def adopted() -> set[str]:
        current = {pool.cluster.get(CLASS, pool.name)["metadata"]["annotations"][HASH]}
        assert former != current == annotations(pool, HASH) and pool.marks() == []
        return current

    return eventually(adopted, "every claim to be current", WAIT_SECONDS, every=1)


def attach_scanner(pool: PoolUnderTest) -> None:
    """Gives all 3 nodes a group that is ignored, and waits until their drift is held."""
    aws = pool.live.aws
    own = [group["id"] for group in pool.cluster.get(CLASS, pool.name)["status"]["securityGroups"]]
    vpc = aws.call("ec2:DescribeSecurityGroups", GroupIds=own)["SecurityGroups"][0]["VpcId"]
    scanner = aws.add_group(vpc, f"scanner-{pool.name}")
    for launch in pool.old:
        aws.set_groups(launch.instance, [*own, scanner])

    def marked() -> bool:
        # Karpenter would look again only in five minutes.
        for claim in pool.live.claims_of(pool.name):
            pool.cluster.patch(CLAIM, name_of(claim), {"metadata": {"annotations": {"poke": str(time.time())}}})
        return pool.marks() == ["Unknown"] * 3

    eventually(marked, "Karpenter to see the group", 2 * WAIT_SECONDS, every=5)
    pool.rollout.wait_status(phase="Idle", ignored=3)


def answer_to_edit(pool: PoolUnderTest, **spec: object) -> str:
    eventually(lambda: edit_entries(pool.cluster), "the webhook's entry")
    # Each replica reads the limits by itself.
    time.sleep(15)
    live = pool.cluster.get(CLASS, pool.name)
    try:
        return "admitted: " + warning_for(pool.cluster, live | {"spec": live["spec"] | spec})
    except ApiError as error:
        return f"refused: {error}"


def test_a_tag_replaces_no_node_and_with_a_disk_all_across_a_restart(env: RolloutEnv) -> None:
    with PoolUnderTest(env, "tagged") as tagged, PoolUnderTest(env, "resized") as resized:
        for pool in (tagged, resized):
            pool.fill(10)
            pool.create_rollout(steps=steps(1, soak=20), ignore=IGNORE)
        launched = annotations(tagged, HASH)

        tagged.live.fleet.edit_class(tagged.name, tags={"team": "a"})
        resized.live.fleet.edit_class(resized.name, tags={"team": "a"}, blockDeviceMappings=DISK)
        first = wait_adopted(tagged, launched)
        resized.wait_new(1)
        tagged.live.fleet.edit_class(tagged.name, tags={"team": "b"})
        tagged.edit_pool(template={"metadata": {"labels": {"example.com/team": "b"}}})
        env.release.kill()
        env.release.start()

        wait_adopted(tagged, first)
        resized.rollout.wait()
        resized.assert_rolled_in_steps([1], 20)
        assert resized.nodeward_keys() == [] and not resized.rollout.events("NodesAdopted")
        tagged.rollout.wait()
        tagged.assert_no_progress(0)
        assert {json.loads(record)["classHash"] for record in annotations(tagged, LAUNCH)} == launched
        explained = env.runner.command("explain", tagged.old[0].node).stdout
        assert "spec.tags.team: (unset) -> b" in explained and "example.com/team: (unset) -> b" in explained

        tagged.rollout.delete()
        tagged.wait_no_nodeward_keys()
        tagged.assert_no_progress(0)
        assert tagged.marks() == []


def test_an_ignored_group_releases_nothing_until_there_is_another_cause(env: RolloutEnv) -> None:
    with PoolUnderTest(env, "scanned") as pool:
        pool.fill(3)
        pool.create_rollout(steps=steps(1, soak=5), ignore=IGNORE)
        attach_scanner(pool)
        pool.assert_no_progress(0)

        image = pool.push_image()
        pool.rollout.wait()
        pool.assert_rolled_in_steps([1], 5, image)


def test_an_ignored_group_does_not_switch_the_limit_off(env: RolloutEnv) -> None:
    with PoolUnderTest(env, "limited") as pool:
        pool.fill(3)
        pool.create_rollout(edits={"denyAbove": 1}, ignore=IGNORE)
        attach_scanner(pool)
        answer = answer_to_edit(pool, blockDeviceMappings=DISK)
        assert answer.startswith("refused") and "has 3 of them" in answer, answer


def test_the_revert_of_a_paused_change_is_not_refused(env: RolloutEnv) -> None:
    with PoolUnderTest(env, "paused") as pool:
        pool.fill(3)
        pool.create_rollout(steps=steps(2, soak=3600))
        pool.live.fleet.edit_class(pool.name, blockDeviceMappings=DISK)
        pool.rollout.edit(edits={"denyAbove": 1})
        pool.wait_new(2)
        pool.wait_settled(3)
        assert answer_to_edit(pool, detailedMonitoring=True).startswith("refused")
        pool.rollout.run("pause")
        answer = answer_to_edit(pool, blockDeviceMappings=None)
        assert answer.startswith("admitted"), answer
