"""Precision and recall of "one story, one slot" on real repeats and on edited copies.

The reference knows more than the detector, which sees a headline and 200 characters. Two articles are one
story if their whole texts share half of their runs of three words. MIND and THUCNews have only
headlines, so there the reference is an equal headline. Headlines are alike if they share 60% of their words.

The thresholds were set on the TUNED sets. Leave the HELD_OUT sets out of any further tuning.
"""

import argparse
import random
import re
import time

import numpy as np

from harness.copies import jaccards, load, pairs_of, stories_of

TUNED, HELD_OUT = ("vnexpress", "bbc", "mind"), ("agnews", "thucnews", "feeds")


def _cut(text, chance):
    words = text.split()
    del words[chance.randrange(min(len(words), 25))]
    return " ".join(words)


def _swap(text, chance):
    words = text.split()
    for at in chance.sample(range(min(len(words), 30)), min(len(words), 2)):
        words[at] = words[at] if re.search(r"\d", words[at]) else "reportedly"
    return " ".join(words)


def _slip(title, chance):
    words = title.split()
    at = max(range(len(words)), key=lambda at: len(words[at]))
    words[at] = words[at][:3] + words[at][2:]
    return " ".join(words)


EDITS = {
    "capitals, punctuation": lambda title, text, _: (title.upper().replace(",", "") + ".", text),
    "wire's label": lambda title, text, c: (
        c.choice(["UPDATE 2-{}", "{} - Reuters", "WATCH: {}"]).format(title),
        text,
    ),
    "slip of spelling": lambda title, text, c: (_slip(title, c), text),
    "word cut from headline": lambda title, text, c: (_cut(title, c), text),
    "dateline, 2 words changed": lambda title, text, c: (title, text and "LONDON (AP) - " + _swap(text, c)),
    "both edited": lambda title, text, c: (_cut(title, c), text and _cut(text, c)),
}


def measure(name, show):
    articles = load(name)
    titles, texts = zip(*articles, strict=True)
    started = time.process_time()
    stories = stories_of(articles)
    spent, joined = time.process_time() - started, pairs_of(stories.tolist())
    print(f"\n{name}, {'held out' if name in HELD_OUT else 'tuned on'}: {len(articles):,} articles")
    print(f"  {1e6 * spent / len(articles):.0f} µs each")
    alike = jaccards(titles, 1, 0.6)
    if any(texts):
        same = jaccards(texts, 3, 0.5).keys() | pairs_of(articles)
    else:
        same = pairs_of(" ".join(re.findall(r"\w+", title.casefold())) for title in titles)
    different = alike.keys() - same
    print(f"  real repeats: {len(same):,} pairs; joined {len(joined):,}")
    print(f"  precision {len(joined & same) / len(joined):.3f}, recall {len(joined & same) / len(same):.3f}")
    print(
        f"  like headlines that are not repeats: {len(different):,} pairs; joined {len(different & joined)}"
    )
    if any(texts):
        bare = pairs_of(stories_of([(title, "") for title in titles]).tolist())
        reworded = different - pairs_of(title.casefold() for title in titles)
        print(
            f"  of the {len(reworded):,} that differ at all, going by headlines alone: {len(reworded & bare)}"
        )
    for label, pairs in (("extra", joined - same), ("missed", same - joined)):
        for pair in random.Random(0).sample(sorted(pairs), min(show, len(pairs))):
            print(f"  {label}:", *(f"{titles[at]} || {texts[at][:200]!r}" for at in pair), sep="\n      ")

    chance = random.Random(0)
    editable = [at for at, title in enumerate(titles) if len(title.split()) > 1]
    drawn = chance.sample(editable, count := min(1000, len(editable)))
    for label, edit in EDITS.items():
        if any(texts) or "dateline" not in label and "both" not in label:
            found = stories_of(
                [*(articles[at] for at in drawn), *(edit(*articles[at], chance) for at in drawn)]
            )
            print(f"  edited copies, {label}: recall {np.mean(found[:count] == found[count:]):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*HELD_OUT, *TUNED])
    parser.add_argument("--show", type=int, default=0, help="print this many disagreements of each kind")
    options = parser.parse_args()
    for name in options.names:
        measure(name, options.show)
