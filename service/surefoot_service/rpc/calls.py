"""Routes each call of the contract to the rules, and turns their refusals into status codes."""

import logging
from collections.abc import Callable
from typing import Any

import grpc
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.store import Store, StoreUnavailable
from surefoot_service.studies import errors
from surefoot_service.studies.additions import Additions
from surefoot_service.studies.catalog import Catalog
from surefoot_service.studies.edits import Edits
from surefoot_service.studies.insight import Insight
from surefoot_service.studies.listing import Listing
from surefoot_service.studies.owners import Owners
from surefoot_service.studies.reports import Reports
from surefoot_service.studies.suggestions import Suggestions

log = logging.getLogger(__name__)

SERVICE = pb.DESCRIPTOR.services_by_name["Surefoot"]

_CODES: dict[type[Exception], grpc.StatusCode] = {
    errors.Invalid: grpc.StatusCode.INVALID_ARGUMENT,
    errors.NotFound: grpc.StatusCode.NOT_FOUND,
    errors.Conflict: grpc.StatusCode.ALREADY_EXISTS,
    errors.WrongState: grpc.StatusCode.FAILED_PRECONDITION,
}
_LONGEST_MESSAGE_BYTES = 2_400
"""Clients drop a status of over 8 KB, and escaping can make it three times as long."""


def handler(store: Store, owners: Owners) -> grpc.GenericRpcHandler:
    catalog, edits, reports = Catalog(store, owners), Edits(store, owners), Reports(store, owners)
    listing, insight = Listing(store, owners), Insight(store, owners)
    rules: dict[str, Callable[[Any], Message]] = {
        "CreateStudy": catalog.create,
        "GetStudy": catalog.get,
        "ListStudies": catalog.list,
        "EditStudy": edits.edit,
        "PauseStudy": catalog.pause,
        "ResumeStudy": catalog.resume,
        "DeleteStudy": catalog.delete,
        "RestoreStudy": catalog.restore,
        "PurgeStudy": catalog.purge,
        "SuggestTrials": Suggestions(store, owners).suggest,
        "QueueSettings": edits.queue,
        "ReportResult": reports.report,
        "AbandonTrial": reports.abandon,
        "RenewLease": reports.renew,
        "CorrectTrial": reports.correct,
        "AddTrials": Additions(store, owners).add,
        "GetTrial": listing.get,
        "ListTrials": listing.list,
        "GetBest": insight.best,
        "Predict": insight.predict,
        "GetRelevance": insight.relevance,
        "GetProgress": insight.progress,
        "GetDiagnostics": insight.diagnostics,
        "Refit": insight.refit,
    }
    methods = {
        method.name: _method(method.name, GetMessageClass(method.input_type), rules[method.name])
        for method in SERVICE.methods
    }
    return grpc.method_handlers_generic_handler(SERVICE.full_name, methods)


def _method(
    name: str, request_type: type[Message], rule: Callable[[Any], Message]
) -> "grpc.RpcMethodHandler[bytes, bytes]":
    def answer(payload: bytes, context: grpc.ServicerContext) -> bytes:
        try:
            return rule(_parse(request_type, payload)).SerializeToString()
        except errors.Refusal as refusal:
            code, message = _CODES[type(refusal)], str(refusal)
        except StoreUnavailable as outage:
            log.warning("%s failed: %s", name, outage)
            code, message = grpc.StatusCode.UNAVAILABLE, str(outage)
        except Exception:
            log.exception("%s failed", name)
            code, message = grpc.StatusCode.INTERNAL, f"{name} failed inside the server; its log has the details"
        return context.abort(code, message.encode()[:_LONGEST_MESSAGE_BYTES].decode(errors="ignore"))

    return grpc.unary_unary_rpc_method_handler(answer)


def _parse(request_type: type[Message], payload: bytes) -> Message:
    """Parsing is done here, because gRPC would call bytes that it cannot parse an internal error."""
    try:
        request = request_type.FromString(payload)
    except DecodeError:
        raise errors.Invalid(f"the request is not a {request_type.__name__}; check that its text is UTF-8") from None
    request.DiscardUnknownFields()
    return request
