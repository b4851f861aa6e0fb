"""Whatever is sent, to whichever call, the answer is a result or a refusal, never a fault of the server.

Each request starts as a sound one, so that it gets past the first checks, and then has a few fields spoiled.
"""

import math
import random

import grpc
import pytest
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message_factory import GetMessageClass

from surefoot import Choice, Float, Int, Result
from surefoot_api.v1 import surefoot_pb2 as pb

METHODS = pb.DESCRIPTOR.services_by_name["Surefoot"].methods_by_name
ANSWERS = {"OK", "INVALID_ARGUMENT", "NOT_FOUND", "ALREADY_EXISTS", "FAILED_PRECONDITION"}
TEXTS = [
    *("", " ", "\0", "a\0b", "x", "n", "gait", "floor", "reward", "power", "trot", "value", "é" * 199, "🐕" * 5000),
    *("'; DROP TABLE trials; --", "%s {0}", "x <= 0.5", "x < n", "power >= 1e999", "1e308 * 1e308 * x <= 1", "<=", "("),
    *("WzEuMCwgMSwgMV0=", "WyJhIiwgIlx1ZDgwMCJd", "W05hTiwgLTEsIDFlOTld", "bnVsbA==", "thompson", "matern12"),
]
NUMBERS = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    3.0,
    1e-9,
    5e-324,
    1e-100,
    1e15,
    1e100,
    -1e100,
    1e308,
    math.inf,
    -math.inf,
    math.nan,
]
INTEGERS = [0, 1, 2, 3, -1, 7, 300, 2**31 - 1, -(2**31)]
VALUES = {
    FieldDescriptor.CPPTYPE_STRING: TEXTS,
    FieldDescriptor.CPPTYPE_DOUBLE: NUMBERS,
    FieldDescriptor.CPPTYPE_INT32: INTEGERS,
    FieldDescriptor.CPPTYPE_ENUM: INTEGERS,
    FieldDescriptor.CPPTYPE_INT64: [*INTEGERS, 2**63 - 1, -(2**63)],
    FieldDescriptor.CPPTYPE_BOOL: [False, True],
}


def spoil(message, rng):
    """Changes, clears or adds one field, at any depth."""
    if not message.DESCRIPTOR.fields:
        return
    present = [field for field, _ in message.ListFields() if field.name != "study_id"]
    field = rng.choice(present if present and rng.random() < 0.6 else list(message.DESCRIPTOR.fields))
    value, kind = getattr(message, field.name), field.message_type
    if rng.random() < 0.1:
        message.ClearField(field.name)
    elif kind and kind.GetOptions().map_entry:
        key = rng.choice(sorted(value) if value and rng.random() < 0.7 else TEXTS)
        if kind.fields_by_name["value"].message_type:
            spoil(value[key], rng)
        else:
            value[key] = rng.choice(NUMBERS)
    elif kind and field.is_repeated:
        spoil(rng.choice(value) if value and rng.random() < 0.8 else value.add(), rng)
    elif kind:
        spoil(value, rng)
    elif field.is_repeated:
        value.append(rng.choice(VALUES[field.cpp_type]))
    else:
        setattr(message, field.name, rng.choice(VALUES[field.cpp_type]))


def new_study(create):
    study = create(
        {"x": Float(0, 1), "n": Int(1, 9, log=True), "gait": Choice(["trot", 2, True])},
        context={"floor": Float(0, 1)},
        limits=["power <= 5"],
        constraints=["x + n <= 9"],
        start={"x": 0.5, "n": 3, "gait": "trot"},
    )
    study.add(
        Result({"x": x, "n": 3, "gait": "trot"}, {"reward": x, "power": 1}, context={"floor": 0.5}) for x in (0.2, 0.7)
    )
    study.suggest(context={"floor": 0.5})
    return study


def sound_request(method, study, rng):
    result, definition = study.trial(1).message.result, study.message.definition
    known = {
        "study_id": study.id,
        "trial_id": 1 if method == "CorrectTrial" else 3,
        "name": f"study {rng.random()}",
        "definition": definition,
        "parameters": definition.parameters,
        "context": result.context,
        "params": [result.params] if method == "Predict" else result.params,
        "result": result,
        "trials": [pb.Trial(result=result)],
    }
    if method == "GetStudy":
        del known["name"]
    kind = METHODS[method].input_type
    return GetMessageClass(kind)(**{name: value for name, value in known.items() if name in kind.fields_by_name})


@pytest.fixture(scope="module")
def send(server):
    with grpc.insecure_channel(server.address) as channel:

        def send(method, request):
            """Returns the answer's bytes, or None for a refusal."""
            payload = request if isinstance(request, bytes) else request.SerializeToString()
            try:
                return channel.unary_unary(f"/surefoot.v1.Surefoot/{method}")(payload, timeout=60)
            except grpc.RpcError as error:
                assert error.code().name in ANSWERS, f"{method}: {error.details()}\n{str(request)[:3000]}"
                return None

        yield send


def use(send, study_id, context):
    """What was accepted must not break the calls that follow."""
    send("SuggestTrials", pb.SuggestTrialsRequest(study_id=study_id, context=context))
    send("GetBest", pb.GetBestRequest(study_id=study_id, context=context))
    send("ListTrials", pb.ListTrialsRequest(study_id=study_id))


@pytest.mark.parametrize("method", METHODS)
def test_no_request_is_an_internal_error(send, create, method, seed=0):
    rng = random.Random(f"{method} {seed}")
    stores_input = method in ("CreateStudy", "EditStudy", "ReportResult", "CorrectTrial", "AddTrials")
    study = new_study(create)
    sound = sound_request(method, study, rng)
    for _ in range(60 if stores_input else 25):
        request = type(sound).FromString(sound.SerializeToString())
        for _ in range(rng.randint(1, 2)):
            spoil(request, rng)
        answer = send(method, request)
        if answer is not None and stores_input:
            study_id = pb.Study.FromString(answer).id if method == "CreateStudy" else study.id
            use(send, study_id, pb.Settings(numbers={"floor": 0.5}))
            if method in ("ReportResult", "CreateStudy"):
                study = new_study(create)
                sound = sound_request(method, study, rng)
    for _ in range(10):
        payload = bytearray(sound.SerializeToString() or b"\0")
        payload[rng.randrange(len(payload))] = rng.randrange(256)
        send(method, bytes(payload[: rng.randrange(len(payload) + 1)]))
