"""Words that say nothing about a subject.

They weigh little in a vector, which matters most before there are articles to count, and never enter a label.
One language's function word is another's noun (Spanish "con" is Vietnamese for a child), so each text's own
words vote for the list that applies to it. A language with no list relies on its counts alone.
"""

import numpy as np
import regex
from numpy.typing import NDArray

from broadsheet.server.text.tokens import spelling

_ENGLISH = """
a about above across after again against ahead all almost along already also always am amid among an and
another any anyone are aren around as at away back be because become been before behind being below between
both but by can cannot could couldn despite did didn do does doesn doing don down during each either else
even ever every few for from get gets getting go goes going got had has hasn have haven having he her here
hers herself him himself his how however i if in including inside into is isn it its itself just last least
less let like made make makes many may me might more most mr mrs ms much must my near never next no nor not
now of off often on once one only onto or other others our out over own per really said same say says shall
she should since so some still such take takes than that the their them themselves then there these they
thing things this those though three through to told too toward towards two under until up upon us very via
vs was wasn way we well were what when where whether which while who whom whose why will with within without
would wouldn yet you your
"""
# An underscore joins the syllables of one word.
_VIETNAMESE = """
ai bao_giờ bao_nhiêu bị bởi các cái chỉ cho chưa chúng_ta chúng_tôi có có_thể còn cùng cũng của dù đã đang
đây để đến đều đó được gì gần giữa hai hay hãy hoặc hơn họ khi khiến không là lại lên lúc mà mình mỗi một
mới nào này nên nếu nhau nhất nhiều như nhưng những nữa ở phải qua ra rằng rất rồi sao sau sẽ tại thế_nào
theo thì tôi tới trên trong trước tuy tuy_nhiên từ từng và vào vẫn về vì với vừa xuống cho_biết hôm_nay
hôm_qua
"""
_CHINESE_AND_JAPANESE = """
的 了 是 在 和 与 與 及 或 被 把 将 將 也 又 吗 嗎 呢 吧 这 這 那 我 你 他 她 它 们 們 已 称 稱 很 等 之
什么 什麼 怎么 怎样 如何 为何 为什么 可以 可能 没有 沒有 因为 所以 但是 如果 虽然 一个 一個 自己 不是 不会
不能 还有 以及 对于 关于 通过 其中 哪些 多少 成为 进行 表示 目前
の に は を が と で も へ や た て る な し から まで より
"""
_PORTUGUESE = """
a ao aos após as até com como da das de diz do dos e é em entre foi há já mais mas na nas não no nos o os ou
para pela pelo por que se sem ser seu sobre sua são tem um uma vai à
"""
_SPANISH = """
a al como con de del el en entre es esta este fue ha la las le lo los más no o para pero por que se sin
sobre su sus tras un una y ya
"""
_FRENCH = """
a à après au aux avec ce ces cette d dans de des du elle en est et il l la le les mais n ne on ont ou où par
pas plus pour qu que qui s sa se ses son sont sur un une
"""
_GERMAN = """
als am an auch auf aus bei das dass dem den der des die ein eine einem einen einer er es für hat im in ist
mit nach nicht sich sie sind über um und vom von vor war was wie wird zu zum zur
"""

LISTED = ("vi", "zh", "en", "pt", "es", "fr", "de")
"""The language of each list. Japanese shares that of Chinese."""
_LISTS = [
    {spelling(word).replace("_", " ") for word in words.split()}
    for words in (_VIETNAMESE, _CHINESE_AND_JAPANESE, _ENGLISH, _PORTUGUESE, _SPANISH, _FRENCH, _GERMAN)
]
_VIETNAMESE_LETTER = regex.compile(r"[ăâđêôơư\u1ea0-\u1ef9]")

Languages = NDArray[np.uint8]
"""Sets of languages, one bit for each list."""

SYLLABIC = 0b11
"""The languages in which a function word may also be a syllable of another word."""
SYLLABIC_FUNCTION_WORDS = frozenset(_LISTS[0] | _LISTS[1])
NEVER_SYLLABLES = frozenset(
    ("của", "ở", "và", "là", "đã", "đang", "sẽ", "các", "những", "với", "khi", "để", "的")
)


def listing(token: str) -> tuple[int, int]:
    """The languages that have `token` as a function word, and those that it votes for."""
    form = spelling(token)
    acronym = len(token) > 1 and token.isascii() and token.isupper()  # US, WHO, AI
    lists = 0 if acronym else sum(1 << bit for bit, words in enumerate(_LISTS) if form in words)
    return lists, lists | bool(_VIETNAMESE_LETTER.search(form))


def elected(votes: Languages, lengths: NDArray[np.intp]) -> Languages:
    """For each token, the language with most votes in its text; a tie goes to the earlier list.

    `lengths` are those of the texts, and none is 0.
    """
    ballots = np.unpackbits(votes[:, None], axis=1, bitorder="little")
    tally = np.add.reduceat(ballots, np.cumsum(lengths) - lengths, dtype=np.int32)
    return np.repeat((1 << tally.argmax(axis=1)).astype(np.uint8), lengths)
