"""What happens around every call: its token is checked, and it is timed and logged."""

import logging
import time
from collections.abc import Callable, Iterator
from typing import Any

import grpc
from grpc_health.v1 import health

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.rpc import auth
from surefoot_service.rpc.calls import SERVICE
from surefoot_service.store import Store, StoreUnavailable

log = logging.getLogger(__name__)

Observer = Callable[[str, grpc.StatusCode, float], None]
"""Is told each call's method, status and seconds."""

_WORTH_A_LINE = {
    grpc.StatusCode.INVALID_ARGUMENT,
    grpc.StatusCode.ALREADY_EXISTS,
    grpc.StatusCode.UNAUTHENTICATED,
    grpc.StatusCode.PERMISSION_DENIED,
}


class Interceptor(grpc.ServerInterceptor):
    """With `tokens`, every call but a health check needs one of that database's tokens."""

    def __init__(self, tokens: Store | None, observers: list[Observer]) -> None:
        self._tokens = tokens
        self._observers = observers

    def intercept_service(self, continuation: Any, details: grpc.HandlerCallDetails) -> Any:
        """This runs on the one thread that accepts calls, so it leaves all work to the handler that it returns."""
        handler = continuation(details)
        service, _, method = details.method.removeprefix("/").partition("/")
        if handler is None or service == health.SERVICE_NAME:
            return handler
        if service != SERVICE.full_name:
            return self._guarded_stream(method, handler)
        if self._tokens is None:
            return grpc.unary_unary_rpc_method_handler(
                lambda request, context: self._answer(method, handler, iter([request]), context)
            )
        # As a stream, the request is read only after the token is checked: no stranger can hold a thread by stalling.
        return grpc.stream_unary_rpc_method_handler(
            lambda requests, context: self._answer(method, handler, requests, context)
        )

    def _guarded_stream(self, method: str, handler: Any) -> Any:
        def stream(requests: Iterator[Any], context: grpc.ServicerContext) -> Any:
            self._admit(method, context)
            return handler.stream_stream(requests, context)

        return grpc.stream_stream_rpc_method_handler(stream, handler.request_deserializer, handler.response_serializer)

    def _answer(self, method: str, handler: Any, requests: Iterator[bytes], context: Any) -> bytes:
        """`context` is a `grpc.ServicerContext`, whose type stubs lack `code` and `details`."""
        start, caller, request, response = time.perf_counter(), "", None, None
        try:
            caller = self._admit(method, context)
            if (request := next(requests, None)) is None:
                context.abort(grpc.StatusCode.INVALID_ARGUMENT, "the call has no request; send one message")
            response = bytes(handler.unary_unary(request, context))
            return response
        finally:
            seconds = time.perf_counter() - start
            code = grpc.StatusCode.OK if response is not None else context.code() or grpc.StatusCode.CANCELLED
            for observe in self._observers:
                observe(method, code, seconds)
            _log_call(method, code, seconds, caller, request, context)

    def _admit(self, method: str, context: grpc.ServicerContext) -> str:
        if self._tokens is None:
            return ""
        try:
            return auth.admit(self._tokens, method, str(dict(context.invocation_metadata()).get("authorization")))
        except auth.Denied as denial:
            context.abort(denial.code, str(denial))
        except StoreUnavailable:  # Its text names the database, and this caller may be anyone.
            context.abort(grpc.StatusCode.UNAVAILABLE, "the database is unavailable; try again later")


def _log_call(
    method: str, code: grpc.StatusCode, seconds: float, caller: str, request: bytes | None, context: Any
) -> None:
    """Refusals and admins' changes are always worth a line; the robots' own calls only when debugging."""
    succeeded = code is grpc.StatusCode.OK
    is_change = succeeded and auth.needed_role(method) == auth.ADMIN
    level = logging.INFO if is_change or code in _WORTH_A_LINE else logging.DEBUG
    if not log.isEnabledFor(level):
        return
    # Every admin request starts with the study's id, as a StudyRequest does.
    subject = f" of study {pb.StudyRequest.FromString(request).study_id}" if is_change and request else ""
    why = "" if succeeded else f" {(context.details() or b'').decode()!r}"
    who = f"{caller} at {context.peer()}" if caller else context.peer()
    log.log(level, "%s%s by %s: %s in %.1f ms%s", method, subject, who, code.name, 1000 * seconds, why)
