"""moto, in this process: an independent implementation of AWS, used for every call that it gets right."""

from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from botocore.parsers import create_parser
from botocore.serialize import create_serializer
from moto import settings
from moto.core.request import Request
from moto.ec2.models import ec2_backends
from moto.ec2.models.amis import Ami
from moto.ec2.responses import EC2Response
from moto.iam.models import iam_backends
from moto.iam.responses import IamResponse
from moto.ssm.models import ssm_backends
from moto.ssm.responses import SimpleSystemManagerResponse

from rig.aws import wire
from rig.common import ACCOUNT, REGION, Json

# Its thousand stock images take seconds to load after each reset.
settings.ec2_load_default_amis = lambda: False

_RESPONDERS: dict[str, Any] = {"ec2": EC2Response, "iam": IamResponse, "ssm": SimpleSystemManagerResponse}


def call(action: str, params: Json) -> Json:
    service = action.partition(":")[0]
    model = wire.operation(action)
    protocol = model.metadata["protocol"]
    sent = create_serializer(protocol, include_validation=False).serialize_to_request(params, model)
    body = urlencode(sent["body"]) if isinstance(sent["body"], dict) else sent["body"]
    url = f"https://{service}.{REGION}.amazonaws.com/"  # moto reads the region from it; nothing is sent.
    status, headers, text = _RESPONDERS[service].dispatch(Request.from_primitives("POST", url, sent["headers"], body))
    received = {"status_code": status, "headers": headers, "body": text.encode() if isinstance(text, str) else text}
    answer: Json = create_parser(protocol).parse(received, model.output_shape)
    if "Error" in answer:
        raise wire.AwsError(answer["Error"]["Code"], answer["Error"]["Message"], status)
    answer.pop("ResponseMetadata", None)
    return answer


def reset() -> None:
    for backends in (ec2_backends, iam_backends, ssm_backends):
        for backend in backends[ACCOUNT].values():
            backend.reset()


def put_image(image_id: str, **attributes: Any) -> None:
    """RegisterImage cannot set an id, an owner or a date, and moto ignores its architecture."""
    backend = ec2_backends[ACCOUNT][REGION]
    backend.amis[image_id] = Ami(backend, image_id, region_name=f"{REGION}a", **attributes)


def backdate_profile(name: str, created: datetime) -> None:
    iam_backends[ACCOUNT]["aws"].instance_profiles[name].create_date = created.replace(tzinfo=None)


def group_name(group_id: str) -> str:
    """Empty for a group that a test made up."""
    group = ec2_backends[ACCOUNT][REGION].get_security_group_from_id(group_id)
    return str(group.name) if group else ""


def profile_path(name: str) -> str:
    profile = iam_backends[ACCOUNT]["aws"].instance_profiles.get(name)
    return profile.path if profile else "/"
