"""Draw real names and places, and type them as people do."""

import random
from itertools import accumulate
from pathlib import Path

import pandas as pd

LETTERS, DIGITS = "abcdefghiklmnoprstuvwy", "0123456789"
SHORT = {"Street": "St", "Road": "Rd", "Avenue": "Ave", "Drive": "Dr", "Limited": "Ltd", "Incorporated": "Inc"}
SHORT |= {"Corporation": "Corp", "Company": "Co", "International": "Intl", "and": "&", "North": "N", "South": "S"}


class Typist(random.Random):
    """`vocabulary` is a folder of first_names, surnames, streets, places and nicknames, each a Parquet file."""

    def __init__(self, vocabulary: Path, seed: int) -> None:
        super().__init__(seed)
        self.lists = {}
        for name in ("first_names", "surnames", "streets", "places"):
            table = pd.read_parquet(vocabulary / f"{name}.parquet")
            values = table["city"] + "|" + table["zip"] if name == "places" else table["name"]
            self.lists[name] = list(values), list(accumulate(table["weight"].astype(float)))
        self.nicknames = pd.read_parquet(vocabulary / "nicknames.parquet").groupby("name")["nickname"].agg(list)
        self.noise = 1.0
        self.towns: list[str] = []  # of the table in hand, if it is a local one

    def word(self, name: str) -> str:
        return self.choices(self.lists[name][0], cum_weights=self.lists[name][1])[0]

    def number(self, length: int) -> str:
        return self.choice("23456789") + "".join(self.choices(DIGITS, k=length - 1))

    def sometimes(self, share: float) -> bool:
        return self.random() < share * self.noise

    def slip(self, text: str, share: float, alphabet: str = LETTERS) -> str:
        places = [at for at in range(1, len(text) - 1) if text[at] in alphabet and text[at + 1] in alphabet]
        if len(places) < 2 or not self.sometimes(share):
            return text
        at, new = self.choice(places), self.choice(alphabet)
        edits = [new + text[at + 1], text[at + 1] + text[at], text[at + 1], text[at] + text[at : at + 2]]
        return text[:at] + self.choice(edits[: 2 if alphabet == DIGITS else 4]) + text[at + 2 :]

    def typed(self, text: str, slips: float) -> str:
        words = (SHORT[word] if word in SHORT and self.sometimes(0.4) else word for word in text.split())
        return self.slip(" ".join(words), slips)

    def next_to(self, text: str) -> str:
        """The same but for one digit."""
        at = self.choice([at for at, letter in enumerate(text) if letter in DIGITS])
        return text[:at] + self.choice(DIGITS[1:].replace(text[at], "")) + text[at + 1 :]
