"""Everything that is checked on a document, wherever it came from."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

from bootstrap.core.documents import UNRENDERED, Document, Unreadable, read_documents
from bootstrap.core.findings import Finding, ObjectRef, blocker
from bootstrap.core.nodes import KeyPath, Locator, to_data
from bootstrap.core.versions import Minor
from bootstrap.knowledge.base import Knowledge
from bootstrap.scan import writers
from bootstrap.scan.apis import MANIFEST, Use, held_by, judge_api
from bootstrap.scan.crds import is_crd, schema_references
from bootstrap.scan.data import list_at, ref_of, value_at
from bootstrap.scan.helm import deployed_release
from bootstrap.scan.metrics import removed_metrics

Located = Iterator[tuple[KeyPath, Finding]]

_NO_LIST = ObjectRef("", "")


@dataclass
class Tally:
    files: int = 0
    documents: int = 0
    objects: int = 0


def unreadable(reason: str, fix: str, **place: Any) -> Finding:
    return blocker("unreadable", f"not scanned: {reason}", fix, **place)


class Scanner:
    def __init__(self, target: Minor, knowledge: Knowledge, tally: Tally | None = None) -> None:
        self.target = target
        self.knowledge = knowledge
        self.tally = tally or Tally()
        self.metrics = knowledge.removed_metrics(target)
        self._kinds = {(api_version, kind.lower()): kind for api_version, kind in knowledge.apis()}

    def stream(self, stream: BinaryIO, use: Use = MANIFEST) -> Iterator[tuple[int, Finding]]:
        """Each finding with its line."""
        for document in read_documents(stream, split_lists=True):
            self.tally.documents += 1
            if isinstance(document, Unreadable):
                yield document.line, unreadable(document.reason, document.fix)
                continue
            locator = Locator(document.node)
            for path, finding in self._document(document, use):
                yield document.line_of(locator.node_at(path)), finding

    def _document(self, document: Document, use: Use) -> Located:
        data = to_data(document.node)
        if item := document.item:
            return self._value(data, ("items", item.position), ref_of(to_data(item.head)), use)
        return self._value(data, (), _NO_LIST, use)

    def _value(self, data: Any, base: KeyPath, parent: ObjectRef, use: Use) -> Located:
        """Paths start at `data`, which lies at `base` in its document, in the list `parent`."""
        typed = parent.kind.endswith("List") and isinstance(data, dict)
        ref = ref_of(data, parent.api_version, parent.kind.removesuffix("List")) if typed else ref_of(data)
        # For kubectl, whatever has `items` is a list.
        step: KeyPath = () if isinstance(data, list) else ("items",)
        for index, item in enumerate(list_at(data) or list_at(data, "items")):
            for path, finding in self._value(item, (*base, *step, index), ref, use) if item else ():
                yield (*step, index, *path), finding
        if isinstance(data, str) and "apiVersion:" in data and "kind:" in data:
            yield (), unreadable("it reads as one text, not as an object", "put a plain space after each key's colon")
        elif not (ref.api_version and ref.kind):
            yield from removed_metrics(data, None, self.metrics)
        elif not (ref.kind.endswith("List") and "items" in data):
            self.tally.objects += 1
            yield from self._object(data, ref, base, use)

    def _object(self, data: Any, ref: ObjectRef, base: KeyPath, use: Use) -> Located:
        if "{{" in (ref.name or "") or any(sign in ref.api_version + ref.kind for sign in "{$"):
            yield (), unreadable(*UNRENDERED)
        if (kind := self._kinds.get((ref.api_version, ref.kind.lower()), ref.kind)) != ref.kind:
            yield ("kind",), unreadable(f"{ref.api_version} has no kind {ref.kind}", f"write {kind}", object=ref)
        if finding := judge_api(ref, use, self.target, self.knowledge):
            yield ("apiVersion",), finding
        yield from self.written(data, ref, ref.api_version)
        yield from removed_metrics(data, ref, self.metrics)
        if is_crd(ref):
            yield from schema_references(data, ref, base)
        # A release's own Secrets are not opened: a record could hold itself.
        if use is MANIFEST:
            key = "stringData" if value_at(data, "stringData", "release") else "data"
            yield from (((key, "release"), finding) for finding in self.release(data, ref))

    def written(self, data: Any, ref: ObjectRef, *known: str) -> Located:
        """One finding for each API version, other than those `known`, at which the object was written."""
        uses = list(writers.managed(data, ref))
        try:
            uses[:0] = writers.last_applied(data, ref)
        except ValueError:
            reason = "the last-applied-configuration annotation is not JSON"
            yield writers.ANNOTATION, unreadable(reason, "delete the annotation, and apply it again", object=ref)
        seen = set(known)
        for path, written, use in uses:
            if written.api_version not in seen and (finding := judge_api(written, use, self.target, self.knowledge)):
                yield path, finding
            seen.add(written.api_version)

    def release(self, data: Any, ref: ObjectRef) -> Iterator[Finding]:
        try:
            release = deployed_release(data, ref)
        except ValueError as error:
            fix = "scan what Helm prints for it: helm get manifest RELEASE --namespace NAMESPACE"
            yield unreadable(f"a Helm release cannot be opened, as {error}", fix, object=ref)
            return
        if release is None:
            return
        use = held_by(release.name, release.namespace)
        for manifest in release.manifests:
            for line, finding in self.stream(io.BytesIO(manifest.encode(errors="replace")), use):
                if use.evidence in finding.message:
                    yield finding
                else:
                    message = f"{finding.message} (line {line} of its manifest; {use.evidence})"
                    yield replace(finding, message=message, object=finding.object or ref)
