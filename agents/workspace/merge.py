"""Merges new source into a file by name. A definition that the new text leaves out is kept."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from ..errors import EditError
from .outline import Unit, descend, outline
from .text import bare_lines, join_lines


def merge_by_name(
    path: str, old: str, new: str, shown: Collection[int] | None, remove: Collection[str]
) -> str:
    """The file after the change. `shown` holds the lines that the author of `new` saw; None means all."""
    merge = _Merge(_Source.of(path, old), _Source.of(path, new), shown, remove)
    lacking = merge.lacking()
    if shown is None and not lacking:
        return new
    merged = merge.apply()
    # The only way to delete an unused import or a comment is to send the file without it.
    only_tidies = lacking == {"import"} or (
        lacking <= {"import", "comment"} and not merge.has_only_definitions
    )
    return new if shown is None and merged == old and only_tidies else merged


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


@dataclass(frozen=True)
class _Source:
    lines: list[str]
    units: tuple[Unit, ...]

    @classmethod
    def of(cls, path: str, text: str) -> "_Source":
        return cls(bare_lines(text), outline(path, text))

    def text(self, unit: Unit) -> str:
        return "\n".join(self.lines[unit.start : unit.end])


@dataclass
class _Merge:
    old: _Source
    new: _Source
    shown: Collection[int] | None
    remove: Collection[str]
    edits: list[tuple[int, int, list[str]]] = field(default_factory=list)
    replaced: set[Unit] = field(default_factory=set)

    @property
    def has_only_definitions(self) -> bool:
        return all(unit.is_definition for unit in self.new.units)

    def lacking(self) -> set[str]:
        """What of the old file the new text lacks. With nothing, it is the whole new file."""
        kinds = {unit.kind for unit in self.new.units} | {
            "comment" for u in self.new.units if u.lead < u.start
        }
        kept = [unit for unit in self.old.units if not self._is_removed((), unit)]
        lacking = {str(unit.kind) for unit in kept if not unit.is_definition} - kinds
        lacking |= {"comment" for unit in kept if unit.lead < unit.start} - kinds
        used = _words("\n".join(self.new.text(unit) for unit in self.new.units if unit.kind != "import"))
        imported = _words("\n".join(self.new.text(unit) for unit in self.new.units if unit.kind == "import"))
        for unit in self._missing((), self.old.units, self.new.units):
            is_script_variable = (
                unit.kind == "assignment" and "statement" in kinds and not unit.name.isupper()
            )
            if not is_script_variable or unit.short_name in used or unit not in self.old.units:
                lacking.add("definition")
        for unit in kept:
            if unit.kind == "import" and _bound_names(self.old.text(unit)) & used - imported:
                lacking.add("needed import")
        if "statement" in kinds and self._statements(self.old) and not self._rewrites_statements():
            lacking.add("statement")
        return lacking

    def apply(self) -> str:
        self._merge_level((), self.old.units, self.new.units)
        self._delete_removed()
        lines, position = [], 0
        for start, end, new in sorted(self.edits, key=lambda edit: edit[:2]):
            if start < position and start < end:
                raise EditError("it changes the same definition twice")
            lines += self.old.lines[position:start] + new
            position = max(position, end)
        text = join_lines(lines + self.old.lines[position:])
        return text.lstrip("\n") if self.old.lines[0].strip() else text

    def _is_removed(self, parents: tuple[Unit, ...], unit: Unit) -> bool:
        if unit.kind == "import":
            bound = _bound_names(self.old.text(unit))
            return bool(bound) and bound <= set(self.remove)
        qualified = ".".join([*(parent.short_name for parent in parents), unit.name])
        return _is_named(unit) and any(
            name in self.remove for name in (unit.name, unit.short_name, qualified)
        )

    def _missing(self, parents: tuple[Unit, ...], olds: Sequence[Unit], news: Sequence[Unit]) -> list[Unit]:
        missing = []
        for old in olds:
            if not _is_named(old) or self._is_removed(parents, old):
                continue
            namesakes = [new for new in news if new.name == old.name]
            wanted = [other for other in olds if other.name == old.name] if old.is_definition else [old]
            if len(namesakes) < len(wanted):
                missing.append(old)
            elif old.members:
                missing += self._missing((*parents, old), old.members, namesakes[wanted.index(old)].members)
        return missing

    def _merge_level(self, parents: tuple[Unit, ...], olds: Sequence[Unit], news: Sequence[Unit]) -> None:
        matches = {new: self._namesake(new, olds, news, search_members=not parents) for new in news}
        rewrites = not parents and self._rewrites_statements()
        previous: Unit | None = None
        for index, new in enumerate(news):
            following = next((matches[later] for later in news[index:] if matches[later] in olds), None)
            if new.kind == "import":
                self._add_import(new, olds)
            elif old := matches[new]:
                self._replace(parents, old, new)
                previous = old if old in olds else previous
            elif new.kind == "statement" and not parents:
                if not rewrites and not self._is_known_or_demonstration(new):
                    self._insert(new, olds[-1] if olds else None, after=True)
            elif _is_named(new):
                self._add(new, olds, previous, following, top_level=not parents)
        if rewrites:
            self._replace_statements()

    def _namesake(
        self, new: Unit, olds: Sequence[Unit], news: Sequence[Unit], search_members: bool
    ) -> Unit | None:
        if not _is_named(new):
            return None
        found = [old for old in olds if old.name == new.name]
        is_method = new.kind == "function" and (
            _takes_self(new) or not new.header.startswith(("def ", "async def"))
        )
        if search_members and new.kind == "function" and (not found or _takes_self(new)):
            members = [unit for around, unit in descend(olds) if around and unit.name == new.name]
            found = [unit for unit in members if is_method or not _takes_self(unit)] or found
        twins = [other for other in news if other.name == new.name]
        if len(found) == len(twins) and (len(found) == 1 or all(old in olds for old in found)):
            return found[twins.index(new)]
        for narrowed in (
            [old for old in found if old.header == new.header],
            [*filter(self._was_shown, found)],
        ):
            if len(narrowed) == 1 and (len(twins) == 1 or narrowed[0].header == new.header):
                return narrowed[0]
        if len(found) > len(twins):
            raise EditError(f"the file has several `{new.name}`; send it inside its class, or all of them")
        return None

    def _was_shown(self, unit: Unit) -> bool:
        return self.shown is None or all(line in self.shown for line in range(unit.start, unit.end))

    def _replace(self, parents: tuple[Unit, ...], old: Unit, new: Unit) -> None:
        self.replaced.add(old)
        if old.members and (
            not self._was_shown(old) or self._missing((*parents, old), old.members, new.members)
        ):
            if new.members and len(new.header) > len(old.header):
                self.edits.append(
                    (old.start, old.members[0].lead, self._lines(new, old)[: new.members[0].lead - new.lead])
                )
            self._merge_level((*parents, old), old.members, new.members)
        elif self._was_shown(old):
            self.replaced.update(member for _, member in descend(old.members))
            self.edits.append(
                (old.lead if new.lead < new.start else old.start, old.end, self._lines(new, old))
            )
        elif self.old.text(old).split() != self.new.text(new).split():
            raise EditError(
                f"it rewrites `{old.name}`, which already exists and was not shown; leave that out"
            )

    def _lines(self, new: Unit, beside: Unit | None) -> list[str]:
        """The new unit's lines, indented like `beside`."""
        have, want = (
            _indent(self.new.lines[new.start]),
            _indent(self.old.lines[beside.start]) if beside else "",
        )
        lines = self.new.lines[new.lead : new.end]
        return [
            want + line[len(have) :] if line.strip() and line.startswith(have) else line for line in lines
        ]

    def _insert(self, new: Unit, beside: Unit | None, *, after: bool) -> None:
        lines = self._lines(new, beside)
        spacious = beside is not None and (
            new.is_definition or beside.is_definition or new.kind != beside.kind
        )
        is_python_top = any(unit and unit.header.endswith(":") for unit in (new, beside)) and not _indent(
            lines[0]
        )
        gap = [""] * (spacious + (spacious and is_python_top))
        position = 0 if beside is None else beside.end if after else beside.lead
        self.edits.append((position, position, gap + lines if after else lines + gap))

    def _add(
        self,
        new: Unit,
        olds: Sequence[Unit],
        previous: Unit | None,
        following: Unit | None,
        *,
        top_level: bool,
    ) -> None:
        classes = [old for old in olds if old.members]
        is_java_method = new.kind == "function" and re.match(
            r"(@\S+ )*(public|private|protected) ", new.header
        )
        if top_level and classes and (_takes_self(new) or is_java_method):
            edited = [old for old in classes if self.replaced & set(old.members)]
            shown = [old for old in classes if self.shown is None or old.start in self.shown]
            if len(edited or shown) != 1:
                raise EditError(
                    f"it is not clear which class `{new.name}` belongs to; send it inside its class"
                )
            olds, previous, following = (edited or shown)[0].members, None, None
        successor = next((old for old in olds if old.is_definition and old.short_name in self.remove), None)
        definitions = [old for old in olds if old.is_definition]
        if successor and new.is_definition and successor not in self.replaced:
            self._replace((), successor, new) if not successor.members else self._insert(
                new, successor, after=True
            )
        elif previous and previous.kind != "guard":
            self._insert(new, previous, after=True)
        elif new.kind == "assignment" and definitions and (following or not top_level):
            self._insert(
                new, following if following and not following.is_definition else definitions[0], after=False
            )
        elif following:
            self._insert(new, following, after=False)
        elif new.is_definition and definitions:
            self._insert(new, definitions[-1], after=True)
        elif (
            new.kind != "guard"
            and (runs := [old for old in olds if old.kind in ("guard", "statement")])
            and top_level
        ):
            self._insert(new, runs[0], after=False)
        else:
            self._insert(new, olds[-1] if olds else None, after=True)

    def _add_import(self, new: Unit, olds: Sequence[Unit]) -> None:
        text, imports = self.new.text(new), [old for old in olds if old.kind == "import"]
        for old in imports:
            had = self.old.text(old)
            if _import_head(had) != _import_head(text):
                continue
            if _words(text) == _words(had) or (_words(text) < _words(had) and _is_list(had)):
                return
            supersedes = _words(had) - set(self.remove) <= _words(text)
            if supersedes and (_is_list(text) or _words(had) & set(self.remove)) and old not in self.replaced:
                self._replace((), old, new)
                return
        preamble = next(
            (index for index, old in enumerate(olds) if old.kind not in ("import", "comment")), len(olds)
        )
        leading = [old for old in olds[:preamble] if old.kind == "import"] or imports[:1]
        if leading:
            self._insert(new, leading[-1], after=True)
        else:
            self._insert(
                new, olds[min(preamble, len(olds) - 1)] if olds else None, after=preamble == len(olds)
            )

    def _statements(self, source: _Source) -> list[Unit]:
        found = [unit for unit in source.units if unit.kind == "statement"]
        return [unit for unit in found if source is self.new or self._was_shown(unit)]

    def _rewrites_statements(self) -> bool:
        """Whether the new text's loose statements stand for the old ones, rather than add to them."""
        olds, news = self._statements(self.old), self._statements(self.new)
        if not olds or not news or self._is_demonstration(news[0]):
            return False
        if not any(unit.is_definition for unit in self.old.units):
            return len(self.new.lines) * 2 >= len(self.old.lines) or len(olds) == 1
        before, after = (
            re.findall(r"\w+", " ".join(map(source.text, units)))
            for source, units in ((self.old, olds), (self.new, news))
        )
        shared = sum(block.size for block in SequenceMatcher(None, before, after).get_matching_blocks())
        return shared * 2 >= len(before)

    def _replace_statements(self) -> None:
        olds, news = self._statements(self.old), self._statements(self.new)
        matcher = SequenceMatcher(None, [*map(self.old.text, olds)], [*map(self.new.text, news)])
        for tag, start, end, new_start, new_end in matcher.get_opcodes():
            lines = [line for new in news[new_start:new_end] for line in self._lines(new, None)]
            if tag == "insert":
                position = olds[start - 1].end if start else olds[0].start
                self.edits.append((position, position, lines))
            elif tag != "equal":
                self.edits += [
                    (old.start, old.end, [] if old is not olds[start] else lines) for old in olds[start:end]
                ]

    def _is_demonstration(self, new: Unit) -> bool:
        above = "\n".join(self.new.lines[: new.start])
        found = re.search(r"(?im)^(#|//)\s*(example|usage|test)\b.*", above)
        return found is not None and found[0] not in self.old.lines

    def _is_known_or_demonstration(self, new: Unit) -> bool:
        return self._is_demonstration(new) or any(
            self.old.text(old) == self.new.text(new) for old in self.old.units
        )

    def _delete_removed(self) -> None:
        sent = {self.new.text(unit) for unit in self.new.units if unit.kind == "import"}
        for parents, unit in descend(self.old.units):
            inside_removed = any(self._is_removed((), p) and p not in self.replaced for p in parents)
            if unit in self.replaced or inside_removed or self.old.text(unit) in sent:
                continue
            if self._is_removed(parents, unit):
                start, end = unit.lead, unit.end
                while unit.is_definition and start and not self.old.lines[start - 1].strip():
                    start -= 1
                covered = max((stop for begin, stop, _ in self.edits if begin < stop <= unit.lead), default=0)
                self.edits.append((max(start, covered), end, []))


def _is_named(unit: Unit) -> bool:
    return unit.is_definition or unit.kind in ("assignment", "guard")


def _takes_self(unit: Unit) -> bool:
    return re.search(r"\(\s*(&(mut )?)?(self|cls)\b", unit.header) is not None


def _import_head(text: str) -> str:
    return " ".join(text.split()[: 2 if text.lstrip().startswith("from ") else 1])


def _is_list(import_text: str) -> bool:
    return "," in import_text or "\n" in import_text


def _bound_names(import_text: str) -> set[str]:
    """The names that an import brings in, near enough for every language here."""
    names = re.sub(r"^\s*from \S+|\bfrom ['\"].*|=\s*require.*|[\w.]+ as |#(?!include).*", "", import_text)
    return _words(names) - {"import", "use", "const", "let", "var", "include", "package", "static"}
