import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tagmemd.install import json_text

_words = st.sampled_from(["a", "b", "中", "// x", '"}', "/*"])
_values = st.recursive(
    st.none() | st.integers() | _words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_words, inner, max_size=3),
)
_layouts = st.sampled_from([{}, {"indent": 2}, {"indent": "\t"}, {"separators": (",", ":")}])


@given(st.dictionaries(_words, _values, max_size=3), _values, _layouts)
def test_a_key_goes_in_and_comes_out_without_a_trace(servers, value, layout):
    text = json.dumps({"x": 1, "servers": servers, "y": [1]}, **layout)
    changed = json_text.put(text, ["servers", "new"], value)
    assert json.loads(changed) == {"x": 1, "servers": servers | {"new": value}, "y": [1]}
    assert json_text.remove(changed, ["servers", "new"]) == text


@given(st.lists(_words, min_size=1, max_size=4), st.integers(0, 3), _layouts)
def test_an_item_comes_out_and_goes_back(items, place, layout):
    place %= len(items)
    text = json.dumps({"list": items}, **layout)
    shorter = json_text.remove(text, ["list", place])
    assert json.loads(shorter)["list"] == items[:place] + items[place + 1 :]
    assert json.loads(json_text.put(shorter, ["list", place], items[place]))["list"] == items


@pytest.mark.parametrize(
    "text",
    [
        '{"s": {\n  // mine\n  "a": 1, // why\n}}',
        '{"s": {\n  "a": 1, // about a\n  "b": 2 // about b\n}}',
        '/* top */ {"s": { // none yet\n}}',
        '{"s": {"a": 1 // odd\n , "b": 2}}',
    ],
)
def test_comments_and_trailing_commas_stay(text):
    changed = json_text.put(text, ["s", "new"], [1])
    assert json_text.loads(changed)["s"] == json_text.loads(text)["s"] | {"new": [1]}
    restored = json_text.remove(changed, ["s", "new"])
    assert restored.split() == text.split() and json_text.loads(restored) == json_text.loads(text)


@pytest.mark.parametrize(
    "text", ["[]", '{"a" 1}', '{"a": 1} x', '{"a": [1 2]}', '{"a": 1', "{1: 2}", '{"s": []}']
)
def test_broken_text_raises(text):
    with pytest.raises(ValueError, match="line 1"):
        json_text.put(text, ["s", "new"], json_text.loads(text))
