from collections import Counter

from authoring.facts.common import Facts, judged

QUOTED = {
    "He et al. 2015a": "8.75% 3.57% 4.49% 6.7% 6.43% 6.61%",
    "He et al. 2016": "12.35% 7.61% 4.62% 4.92%",
    "Huang et al. 2016": "21.98% 21.78%",
    "examples": "20% 25% 88%",
}


def facts() -> Facts:
    yield "claims", str(len(judged()))
    counts = Counter(line["verdict"] for line in judged().values())
    for verdict, count in counts.items():
        yield verdict.replace(" ", "-"), str(count)
