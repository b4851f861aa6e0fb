"""The life of a study: create, find, list, pause, delete, restore and purge."""

import secrets
import time
from dataclasses import dataclass

from surefoot_api.v1 import surefoot_pb2 as pb
from surefoot_service.store import Store, studies
from surefoot_service.store.studies import NameTaken, StudyRow
from surefoot_service.studies import sources
from surefoot_service.studies.change import changing, find_study, up_to_date
from surefoot_service.studies.checks import MAX_PAGE_BYTES, check_label, check_name
from surefoot_service.studies.definitions import check_definition, differences
from surefoot_service.studies.errors import Conflict, NotFound, WrongState, hint, shown
from surefoot_service.studies.owners import Owners
from surefoot_service.studies.paging import page_size, read_token, write_token

_LARGEST_PAGE = 500


@dataclass(frozen=True)
class Catalog:
    store: Store
    owners: Owners

    def create(self, request: pb.CreateStudyRequest) -> pb.Study:
        check_name("name", request.name)
        while True:
            try:
                return (self._existing(request) or self._new(request)).message()
            except NameTaken:  # Many robots may boot at once. The next round finds the winner's study.
                continue

    def _existing(self, request: pb.CreateStudyRequest) -> StudyRow | None:
        with self.store.reading() as db:
            study = studies.named(db, request.name)
            if study is None:
                return None
            had = [study.definition, *studies.earlier_definitions(db, study.id)]
        if any(not differences(pb.Definition.FromString(old), request.definition) for old in had):
            return up_to_date(self.store, study)
        check_definition(request.definition)
        listed = "; ".join(differences(pb.Definition.FromString(study.definition), request.definition))
        raise Conflict(
            f"the study {shown(request.name)} exists with another definition: {listed[:1500]}. "
            "Edit that study, or choose another name"
        )

    def _new(self, request: pb.CreateStudyRequest) -> StudyRow:
        definition = pb.Definition(seed=secrets.randbits(31))
        definition.MergeFrom(request.definition)
        blueprint = check_definition(definition)
        if blueprint.problem.start is not None:
            blueprint.suggestible("start", definition.start)
        now = time.time()
        summary = pb.Study(
            id=secrets.token_hex(8),
            name=request.name,
            state=pb.Study.ACTIVE,
            revision=1,
            create_time=now,
            update_time=now,
            counts=pb.TrialCounts(),
            metrics=[blueprint.objective],
        )
        with self.store.writing() as db:
            study = StudyRow(summary, definition.SerializeToString(), sources.resolve(db, blueprint))
            studies.create(db, study)
        return study

    def get(self, request: pb.GetStudyRequest) -> pb.Study:
        with self.store.reading() as db:
            if request.HasField("study_id"):
                study = find_study(db, request.study_id, even_deleted=True)
            else:
                check_name("name", request.name)
                if (named := studies.named(db, request.name)) is None:
                    others = studies.names(db)
                    remedy = hint(request.name, others) if others else "create it first"
                    raise NotFound(f"there is no study named {shown(request.name)}; {remedy}")
                study = named
        return up_to_date(self.store, study).message()

    def list(self, request: pb.ListStudiesRequest) -> pb.ListStudiesResponse:
        size = page_size(request.page_size, _LARGEST_PAGE)
        name, study_id = read_token(request.page_token, str, str) if request.page_token else ("", "")
        with self.store.reading() as db:
            found = studies.page(db, deleted=request.deleted, after=(name, study_id), size=size + 1)
        response, room = pb.ListStudiesResponse(), MAX_PAGE_BYTES
        for study in found[:size]:
            room -= len(study.definition) + study.summary.ByteSize()
            if room < 0:
                break
            response.studies.append(up_to_date(self.store, study).message())
        if len(response.studies) < len(found):
            response.next_page_token = write_token(response.studies[-1].name, response.studies[-1].id)
        return response

    def pause(self, request: pb.StudyRequest) -> pb.Study:
        return self._set_state(request.study_id, pb.Study.PAUSED)

    def resume(self, request: pb.StudyRequest) -> pb.Study:
        return self._set_state(request.study_id, pb.Study.ACTIVE)

    def _set_state(self, study_id: str, state: "pb.Study.State.ValueType") -> pb.Study:
        with changing(self.store, study_id) as change:
            if change.study.summary.state != state:
                change.study.summary.state = state
                change.revise()
            return change.study.message()

    def delete(self, request: pb.StudyRequest) -> pb.Study:
        study = self._set_deleted(request.study_id, True)
        self.owners.forget(study.id)
        return study

    def restore(self, request: pb.StudyRequest) -> pb.Study:
        return self._set_deleted(request.study_id, False)

    def _set_deleted(self, study_id: str, deleted: bool) -> pb.Study:
        with changing(self.store, study_id, even_deleted=True) as change:
            if change.study.deleted != deleted:
                try:
                    studies.set_deleted(change.db, change.study, deleted)
                except NameTaken:
                    name = shown(change.study.summary.name)
                    raise Conflict(f"another study is now named {name}; delete that one first") from None
                change.revise()
            return change.study.message()

    def purge(self, request: pb.StudyRequest) -> pb.PurgeStudyResponse:
        check_label("study_id", request.study_id)
        with self.store.writing() as db:
            # A study that is not there is no error: this may be the same request again.
            if study := studies.get(db, request.study_id, lock=True):
                if not study.deleted:
                    raise WrongState(f"the study {shown(study.summary.name)} is not deleted; delete it first")
                studies.purge(db, study.id)
        return pb.PurgeStudyResponse()
