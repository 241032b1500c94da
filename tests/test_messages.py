import re
import string
from pathlib import Path
from typing import Literal

import pytest
from pydantic import BaseModel, Field, ValidationError

import tagmemd
from tagmemd.errors import explain
from tagmemd.messages import catalogue, say, system_language, use_language

PACKAGE = Path(tagmemd.__file__).parent
AREAS = sorted({path.stem for path in (PACKAGE / "messages").glob("*/*.toml")})


def placeholders(language, area):
    parse = string.Formatter().parse
    return {
        key: {name for _, name, _, _ in parse(text) if name}
        for key, text in catalogue(language, area).items()
    }


@pytest.mark.parametrize("area", AREAS)
def test_both_languages_have_the_same_messages(area):
    assert placeholders("zh", area) == placeholders("en", area)


def test_every_message_named_in_the_code_exists():
    source = "".join(path.read_text("utf-8") for path in PACKAGE.rglob("*.py"))
    named = set(re.findall(r'say\(\s*"(\w+)\.(\w+)"', source))
    assert len(named) > 100
    assert [(area, name) for area, name in named if name not in catalogue("en", area)] == []


def test_a_value_is_never_read_as_a_template():
    assert "{id} {0}" in say("entries.not_found", id="{id} {0}")


@pytest.mark.parametrize(
    ("name", "language"), [("zh_CN.GBK", "zh"), ("Chinese (Simplified)_China", "zh"), ("de_DE", "en")]
)
def test_the_default_language_is_the_systems(monkeypatch, name, language):
    monkeypatch.setenv("LANG", name)
    assert system_language() == language


class Form(BaseModel, extra="forbid"):
    name: str = Field(max_length=3)
    port: int = Field(1, ge=0, le=9)
    mode: Literal["a", "b"] = "a"


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({}, "name: 不能缺少"),
        ({"name": "long"}, "name: 不能超过 3 个字符"),
        ({"name": 1, "x": 1}, "name: 应为文本; x: 没有这个键"),
        ({"name": "", "port": "x"}, "port: 应为整数"),
        ({"name": "", "port": 10}, "port: 不能大于 9"),
        ({"name": "", "mode": "c"}, "mode: 只能是 'a', 'b' 之一"),
    ],
)
def test_the_reasons_for_a_bad_value_are_translated(given, said):
    use_language("zh")
    with pytest.raises(ValidationError) as raised:
        Form.model_validate(given)
    assert explain(raised.value) == said
