"""The CVSS 3 base score of a vector, which is all that upstream's OSV records give."""

import math

_IMPACT = {"H": 0.56, "L": 0.22, "N": 0.0}


def base_score(vector: str) -> float:
    metric = dict(part.split(":") for part in vector.split("/"))
    changed = metric["S"] == "C"
    harm = 1 - math.prod(1 - _IMPACT[metric[name]] for name in "CIA")
    impact = 7.52 * (harm - 0.029) - 3.25 * (harm - 0.02) ** 15 if changed else 6.42 * harm
    ease = (
        8.22
        * {"N": 0.85, "A": 0.62, "L": 0.55, "P": 0.2}[metric["AV"]]
        * {"L": 0.77, "H": 0.44}[metric["AC"]]
        * {"N": 0.85, "L": 0.68 if changed else 0.62, "H": 0.5 if changed else 0.27}[metric["PR"]]
        * {"N": 0.85, "R": 0.62}[metric["UI"]]
    )
    total = min((impact + ease) * (1.08 if changed else 1), 10)
    return math.ceil(round(total * 10, 4)) / 10 if impact > 0 else 0.0
