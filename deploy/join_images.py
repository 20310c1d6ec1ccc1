#!/usr/bin/env python3
"""Joins the images that deploy/release has built on several machines into one, with an index of their architectures."""

import argparse
import hashlib
import json
import tarfile
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]
INDEX = "application/vnd.oci.image.index.v1+json"
TAG = "org.opencontainers.image.ref.name"


def blob_path(layout: Path, digest: str) -> Path:
    return layout / "blobs" / digest.replace(":", "/")


def add(archive: Path, layout: Path) -> Json:
    """Unpacks an image into the layout. Returns its manifest's descriptor, with the platform."""
    with tarfile.open(archive) as files:
        files.extractall(layout, filter="data")
    (descriptor,) = json.loads((layout / "index.json").read_bytes())["manifests"]
    manifest = json.loads(blob_path(layout, descriptor["digest"]).read_bytes())
    config = json.loads(blob_path(layout, manifest["config"]["digest"]).read_bytes())
    return dict(descriptor, platform={"os": config["os"], "architecture": config["architecture"]})


def index_of(descriptors: list[Json]) -> bytes:
    return json.dumps({"schemaVersion": 2, "mediaType": INDEX, "manifests": descriptors}).encode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="the archive to write")
    parser.add_argument("images", type=Path, nargs="+", help="one .oci.tar for each architecture")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        layout = Path(scratch)
        descriptors = [add(archive, layout) for archive in args.images]
        tags = {descriptor.pop("annotations")[TAG] for descriptor in descriptors}
        if len(tags) > 1:
            parser.error(f"the images are of different versions: {', '.join(sorted(tags))}")
        if len({descriptor["platform"]["architecture"] for descriptor in descriptors}) < len(descriptors):
            parser.error("two images have the same architecture")

        index = index_of(descriptors)
        digest = f"sha256:{hashlib.sha256(index).hexdigest()}"
        blob_path(layout, digest).write_bytes(index)
        joined = {"mediaType": INDEX, "digest": digest, "size": len(index), "annotations": {TAG: tags.pop()}}
        (layout / "index.json").write_bytes(index_of([joined]))
        with tarfile.open(args.out, "w") as out:
            for name in ("oci-layout", "index.json", "blobs"):
                out.add(layout / name, name)


if __name__ == "__main__":
    main()
