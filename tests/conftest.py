"""Fixtures. The API server is shared and wiped after each test; the AWS account is new each time."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from rig.aws.builders import Aws, Network
from rig.cluster import Cluster
from rig.fleet import Fleet
from rig.kinds import V1, Api
from rig.nodeward import Nodeward
from rig.servers import Servers


@pytest.fixture(scope="session")
def shared_cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with closing(Servers(tmp_path_factory.mktemp("servers"))) as servers:
        yield Cluster(servers)


@pytest.fixture
def apis(request: pytest.FixtureRequest) -> tuple[Api, ...]:
    marker = request.node.get_closest_marker("apis")
    return tuple(marker.args) if marker else (V1,)


@pytest.fixture
def cluster(shared_cluster: Cluster, apis: tuple[Api, ...]) -> Iterator[Cluster]:
    shared_cluster.use_apis(*apis)
    yield shared_cluster
    shared_cluster.wipe()


@pytest.fixture
def aws() -> Iterator[Aws]:
    with closing(Aws()) as account:
        yield account
    assert not account.crashes, "the AWS front failed:\n" + account.crashes[0]


@pytest.fixture
def network(aws: Aws) -> Network:
    return aws.add_network()


@pytest.fixture
def images(aws: Aws, apis: tuple[Api, ...]) -> dict[str, str]:
    """The images of the default class, by `<architecture>/<variant>`."""
    return aws.publish_alias("al2023@latest" if apis[0] is V1 else "al2@latest")


@pytest.fixture
def fleet(cluster: Cluster, aws: Aws, apis: tuple[Api, ...], network: Network, images: dict[str, str]) -> Fleet:
    """No objects yet, and an account that has all that the default class selects."""
    aws.add_role()
    return Fleet(cluster, aws, apis[0])


@pytest.fixture
def nodeward(cluster: Cluster, aws: Aws, tmp_path: Path) -> Iterator[Nodeward]:
    with closing(Nodeward(cluster, aws, tmp_path)) as runner:
        yield runner
    # pytest shows this only for a test that failed.
    for log in sorted(tmp_path.glob("*.log")):
        print(f"--- the end of {log}", *log.read_text(errors="replace").splitlines()[-40:], sep="\n")
