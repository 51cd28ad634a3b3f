"""What an objective says in so many words: the files and names in it, and what it asks of them."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from ..llm.replies import find_blocks
from ..workspace.languages import is_source

_OTHER_SUFFIXES = "md|txt|json|toml|ya?ml|ini|cfg|conf|csv|tsv|html?|css|xml|sql|rst|svg|log|mod"
_FILE = re.compile(
    r"(?<![\w./:@\\-])(?:\./)?((?:[\w.-]{1,80}/){0,12}"
    r"(?:[\w.-]{0,80}\w\.[A-Za-z][A-Za-z0-9]{0,4}|Makefile|Dockerfile|\.gitignore))(?![\w(/]|\.\w)",
    re.ASCII,
)
_PRODUCT_NAMES = re.compile(
    r"(node|next|nuxt|vue|react|express|three|d3|chart|nest|angular|p5)\.js", re.IGNORECASE
)
_CHANGING = (
    r"\b(?:create|write|add|make|build|generate|implement|change|edit|update|modify|fix|refactor|rewrite|extend|"
    r"document|put|set)\b|创建|新建|编写|写|修改|添加|增加|更新|修复|实现|生成"
)
_NOT_CHANGING = (
    r"\b(?:reads?|reading|loads?|from|use[sd]?|using|imports?|importing|calls?|like|see|writes|saves?|stores?|"
    r"creates|generates|outputs?|run|runs|given|against|such as|e\.g|delete|rename|move|copy|pass|passes)\b"
    r"|读取|使用|导入|调用|运行|删除|保存|写入"
)
_TEST_CHANGING = (
    "add|write|update|rewrite|remove|delete|rename|change|edit|extend|create|modify|adjust|port|convert"
)
_FORBIDDING = r"\b(?:not|don't|never|without|leave|except|instead of)\b|不要|不得|别"
_EXAMPLE_LINE = re.compile(r"^\s*(>>>|\$ ).*(\n(?!\s*$).*)*", re.MULTILINE)
_TEST_FILE = re.compile(
    r"(^|/)(tests?|__tests__|testdata|spec)/|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py|pytest\.ini|[^/]*[_.](test|spec)"
    r"\.\w+|[^/]*Tests?\.java)$"
)


def is_test_file(path: str) -> bool:
    return _TEST_FILE.search(path) is not None


def is_client(path: str) -> bool:
    """Whether the file, by its name, uses others rather than being used: a program or a test."""
    return is_test_file(path) or PurePosixPath(path).stem in ("main", "__main__", "cli", "demo", "run")


def prose(objective: str) -> str:
    """The objective without its code blocks and transcripts."""
    outside = re.sub(r"(?ms)^ *(`{3,}|~{3,}).*?(^ *\1[`~]* *$|\Z)", "", objective)
    return _EXAMPLE_LINE.sub("", outside)


def code_blocks(objective: str) -> list[str]:
    return [block.text for block in find_blocks(objective)]


def _mentions(text: str) -> list[re.Match[str]]:
    return [
        found
        for found in _FILE.finditer(text)
        if not _PRODUCT_NAMES.fullmatch(found[1])
        and (is_source(found[1]) or re.search(rf"(\.({_OTHER_SUFFIXES})|file|ignore)$", found[1]))
    ]


def mentioned_files(text: str) -> list[str]:
    return list(dict.fromkeys(found[1] for found in _mentions(text)))


def resolve(name: str, files: Iterable[str]) -> str | None:
    """The one file that a name such as `util.py` means."""
    matching = [path for path in files if f"/{path}".endswith(f"/{name}")]
    return name if name in matching else matching[0] if len(matching) == 1 else None


def existing_mentions(text: str, files: list[str]) -> list[str]:
    return list(dict.fromkeys(path for name in mentioned_files(text)[:50] if (path := resolve(name, files))))


def requested_files(objective: str, files: list[str]) -> list[str]:
    """The files that the objective asks to create or change, as against those it reads, runs or forbids."""
    text, requested = prose(objective), []
    for found in _mentions(text)[:200]:
        before = re.split(r"[.;!?]\s|\n\n|[。；]", text[max(0, found.start() - 300) : found.start()])[-1]
        after = re.split(r"[.;!?]\s|\n|[。；]", text[found.end() : found.end() + 120])[0]
        verbs = list(re.finditer(f"(?P<changes>{_CHANGING})|{_NOT_CHANGING}", before, re.IGNORECASE))
        governing = before[max(0, verbs[-1].start() - 16) :] if verbs else before
        if re.search(_FORBIDDING, governing, re.IGNORECASE) or re.match(
            r"\W*(pass|alone|unchanged|as it is)", after
        ):
            continue
        asked = (
            bool(verbs[-1]["changes"]) if verbs else re.search(_CHANGING, after, re.IGNORECASE) is not None
        )
        path = resolve(found[1], files)
        if path:
            wanted = asked and (not is_test_file(path) or asks_to_change_tests(objective, path))
        elif is_source(found[1]):
            wanted = not re.search(r"(?i)\b(like|such as|e\.g|given|delete|rename|move|copy)\b", governing)
        else:
            # A data file is more often the program's input or output than ours to write.
            is_direct = bool(verbs) and len(before[verbs[-1].end() :].split()) <= 2
            wanted = asked and (is_direct or PurePosixPath(found[1]).suffix in (".md", ".html", ".css", ""))
        if wanted:
            requested.append(path or found[1])
    return list(dict.fromkeys(requested))


def what_it_says_of(objective: str, path: str, others: list[str]) -> str:
    """The objective's own words on one file: from each mention of it to the next mention of another."""
    text, parts = prose(objective), []
    marks = [found for found in _mentions(text) if resolve(found[1], [path, *others])]
    for index, found in enumerate(marks):
        end = marks[index + 1].start() if index + 1 < len(marks) else len(text)
        if resolve(found[1], [path]):
            parts.append(
                re.sub(r"(?i)[\s,.:;，。]*\b(then|and|also|a|create|write|\s)*$", "", text[found.end() : end])
            )
    return " ".join(" ".join(parts).split()).lstrip(" ,.:;`，。")[:300]


def mentioned_names(text: str) -> list[str]:
    """Words that are written like identifiers."""
    pattern = r"`([A-Za-z_][\w.]*)`|([A-Za-z_]\w*)(?=\()|\b([A-Za-z]\w*_\w+|_\w+|[A-Za-z][a-z0-9]+[A-Z]\w*)\b"
    found = re.findall(
        pattern, _FILE.sub(lambda m: " " if mentioned_files(m[0]) else m[0], text[:20_000]), re.ASCII
    )
    return list(dict.fromkeys("".join(groups).rpartition(".")[2] for groups in found))


def asks_for_passing_tests(objective: str) -> bool:
    pattern = (
        r"\b(tests?|suite|pytest)\b[^.\n]{0,60}\b(pass|green|fail|succeed)|\b(failing|broken|red|fix|pass)\b"
        r"[\w ]{0,24}\btests?\b|测试.{0,6}(通过|失败)|(通过|修复|失败的).{0,6}测试"
    )
    return re.search(pattern, objective, re.IGNORECASE) is not None


def asks_to_change_tests(objective: str, path: str = "") -> bool:
    target = r"tests?\b(?![\w ]{0,20}\b(pass|green))" + (
        rf"|{re.escape(PurePosixPath(path).name)}" if path else ""
    )
    few_words = r"(?: (?!so\b|that\b|until\b|make\b|pass\b)[\w'`./-]+,?){0,4}?"
    pattern = rf"\b(?:{_TEST_CHANGING})\b{few_words} `?(?:[\w/]*/)?(?:{target})"
    for found in re.finditer(
        pattern + r"|(?:添加|编写|更新|修改|删除).{0,8}测试(?!.{0,4}通过)", objective, re.IGNORECASE
    ):
        if not re.search(_FORBIDDING, objective[max(0, found.start() - 16) : found.end()], re.IGNORECASE):
            return True
    return False


def is_about_existing_code(objective: str) -> bool:
    is_new_work = re.match(
        r"(?i)\s*(please )?(write|create|build|generate|install|run|move|delete|make (a|an)\b)|创建|编写",
        objective,
    )
    return not is_new_work


def asks_to_remove(text: str) -> bool:
    pattern = r"\b(remov|delet|drop|renam|replac|rewrit|mov|inlin|merg|shorten|trim|strip|instead|rid of)"
    return (
        re.search(pattern + r"|no longer|\bonly\b|删|移除|去掉|重命名|改名|替换|重写", text, re.IGNORECASE)
        is not None
    )
