"""What was answered to each request id, so that a request that is sent again changes nothing."""

from sqlalchemy import Connection, bindparam, insert, select

from surefoot_service.store.tables import receipts

_c = receipts.c
_FIND = select(_c.answer).where(
    _c.study_id == bindparam("study"), _c.call == bindparam("call"), _c.request_id == bindparam("request")
)
_INSERT = insert(receipts)


def find(db: Connection, study_id: str, call: str, request_id: str) -> bytes | None:
    if not request_id:
        return None
    return db.execute(_FIND, {"study": study_id, "call": call, "request": request_id}).scalar()


def keep(db: Connection, study_id: str, call: str, request_id: str, answer: bytes = b"") -> None:
    if request_id:
        db.execute(_INSERT, {"study_id": study_id, "call": call, "request_id": request_id, "answer": answer})
