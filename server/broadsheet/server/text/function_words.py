"""Words that say nothing about a subject, in one list for all languages.

They weigh little in a vector, which matters most before there are articles to count, and never enter a label.
A word that has a meaning in another of the languages (English "war" and "die", German "war" and "die") is left
out.
"""

from broadsheet.server.text.tokens import spelling

_ENGLISH = """
a about above across after again against ahead all almost along already also always am amid among an and
another any anyone are aren around as at away back be because become been before behind being below between
both but by can cannot could couldn despite did didn do does doesn doing don down during each either else even
ever every few for from get gets getting go goes going got had has hasn have haven having he her here hers
herself him himself his how however i if in including inside into is isn it its itself just last least less let
like made make makes many may me might more most mr mrs ms much must my near never next no nor not now of off
often on once one only onto or other others our out over own per really said same say says shall she should
since so some still such take takes than that the their them themselves then there these they thing things this
those though three through to told too toward towards two under until up upon us very via vs was wasn way we
well were what when where whether which while who whom whose why will with within without would wouldn yet you
your
"""
# An underscore joins the syllables of one word.
_VIETNAMESE = """
ai bao_giờ bao_nhiêu bị bởi các cái chỉ cho chưa chúng_ta chúng_tôi có có_thể còn cùng cũng của dù đã đang đây
để đến đều đó được gì gần giữa hai hay hãy hoặc hơn họ khi khiến không là lại lên lúc mà mình mỗi một mới nào
này nên nếu nhau nhất nhiều như nhưng những nữa ở phải qua ra rằng rất rồi sao sau sẽ tại thế_nào theo thì tôi
tới trên trong trước tuy tuy_nhiên từ từng và vào vẫn về vì với vừa xuống cho_biết hôm_nay hôm_qua
"""
_CHINESE_AND_JAPANESE = """
的 了 是 在 和 与 與 及 或 被 把 将 將 也 又 吗 嗎 呢 吧 这 這 那 我 你 他 她 它 们 們 已 称 稱 很 等 之
什么 什麼 怎么 怎样 如何 为何 为什么 可以 可能 没有 沒有 因为 所以 但是 如果 虽然 一个 一個 自己 不是 不会
不能 还有 以及 对于 关于 通过 其中 哪些 多少 成为 进行 表示 目前
の に は を が と で も へ や た て る な し から まで より
"""
_OTHER_EUROPEAN = """
ao aos após com da das de dos é em foi mais na nas não nos o os para pela pelo por que se sem ser seu sobre sua
um uma à al como con del el en es la las lo los más pero su sus un una y au aux avec ce cette d dans des du
elle est et il l le les ne ont où par pas pour qu qui sont sur une auch auf aus bei dem den der ein eine einem
einen einer für im ist nach nicht sich sie sind über und vom von wie wird zu zum zur che dei della di e
"""

FUNCTION_WORDS = frozenset(
    spelling(word).replace("_", " ")
    for word in (_ENGLISH + _VIETNAMESE + _CHINESE_AND_JAPANESE + _OTHER_EUROPEAN).split()
)
