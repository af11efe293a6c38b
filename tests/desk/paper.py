"""Small newsrooms whose right answers are plain."""

from datetime import timedelta

from broadsheet.client import Article, Event

SECTIONS = ("sport", "arts", "money")


def articles(clock, each=20):
    """`sport-0` is the newest, then `arts-0`, `money-0`, `sport-1`... Each section lies along one axis."""
    return [
        Article(
            f"{section}-{number}",
            section=section,
            tags=["even" if number % 2 == 0 else "odd"],
            published=clock() - timedelta(minutes=10 + 3 * number + axis),
            vector=[1 if at == axis else 0.01 * (number + 1) for at in range(3)],
        )
        for axis, section in enumerate(SECTIONS)
        for number in range(each)
    ]


def fill(news, clock):
    """Three clusters of readers such as `sport-fan-3`, who each read four of their section's articles."""
    news.put_articles(articles(clock))
    time = clock() - timedelta(minutes=5)
    news.record(
        Event(f"{section}-fan-{fan}", f"{section}-{(fan + 3 * turn) % (8 + fan % 12)}", time=time)
        for section in SECTIONS
        for fan in range(40)
        for turn in range(4)
    )
    news.run_worker(clusters=3)
    return {section: news.placement(f"{section}-fan-0").cluster for section in SECTIONS}


def sections(listed):
    return [item.article.section for item in listed.items]
