import unicodedata

import pytest

from broadsheet.server.text.tokens import folded, spelling, tokens


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ý thắng Bỉ", "Ý|thắng|Bỉ"),
        (unicodedata.normalize("NFD", "tiếng Việt"), "tiếng|Việt"),
        ("HÀ NỘIPhó chủ tịch", "HÀ|NỘI||Phó|chủ|tịch"),
        ("CEOs at FUNiX", "CEOs|at|FUNiX"),
        ("港股A股，回调", "港|股|A|股||回|调"),
        ("ｉＰｈｏｎｅ１５のニュース", "iPhone15|の|ニ|ュ|ー|ス"),
        ("हिन्दी समाचार", "हिन्दी|समाचार"),
        ("น้อง", "น้|อ|ง"),
        ("Mary's Covid-19 bill: $1.5bn", "Mary|Covid|19|bill|||1.5bn"),
        ("O'Neal et l'économie", "O'Neal|et|l|économie"),
        ("<p class='x'>Caf&eacute;</p><script>var a</script> co\u00adop", "Café|coop"),
        ('Photo <img src="data:never closed', "Photo"),
        ("why p<q matters", "why|p||q|matters"),
        ("lone \ud800 half", "lone||half"),
    ],
)
def test_tokens(text, expected):
    assert "|".join(tokens(text, 50)) == expected


def test_an_endless_entity_is_only_text():
    assert tokens("&#" + "9" * 5000 + ";", 400)[1].startswith("999")


def test_only_the_start_of_a_huge_text_is_read():
    assert tokens("word " * 1_000_000, 3) == ["word"] * 3


@pytest.mark.parametrize(("one", "other"), [("hoà", "HÒA"), ("thuỷ", "Thủy"), ("O’Neal", "o'neal")])
def test_two_ways_to_write_a_token_have_one_spelling(one, other):
    assert spelling(one) == spelling(other)


def test_spelling_keeps_marks():
    words = ["ma", "má", "mã", "mà", "hoa", "hóa", "hòa"]
    assert len({spelling(word) for word in words}) == len(words)


@pytest.mark.parametrize(
    ("token", "expected"),
    [("Đường", "duong"), ("Łódź", "lodz"), ("हिन्दी", "हिन्दी"), ("が", "が"), ("한국", "한국")],
)
def test_folding_drops_only_the_marks_that_people_leave_out(token, expected):
    assert folded(token) == expected
