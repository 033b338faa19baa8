"""Invented tables of any size, full of near misses: households, twins, sister firms, flats, sizes and model numbers.

Public sets are all large, and most hold one kind of near miss at most. These teach what a difference means where a
table is too small to show it. Each subject makes a thing, a relative of a thing, and a row as someone might type it.
"""

from collections.abc import Callable
from datetime import date, timedelta

import pandas as pd

from benchmarks.training.tables import Labelled
from benchmarks.training.typist import DIGITS, LETTERS, SHORT, Typist

Thing = dict[str, str]
ROADS, FORMS = list(SHORT)[:4], [*list(SHORT)[4:8], "LLC", "GmbH", "PLC"]
TRADES = ["Logistics", "Dental", "Motors", "Foods", "Capital", "Roofing", "Marine", "Media", "Energy", "Farms"]
TRADES += ["Textiles", "International"]
GOODS = ["kettle", "monitor", "drill", "router", "lamp", "printer", "cable", "blender", "tablets", "speaker", "paint"]
PUFF = ["new", "original", "genuine", "boxed", "sale", "premium", "pack", "official", "quality", "edition"]
VARIANTS = [
    words.split(",")
    for words in (
        "North,South,East,West",
        "II,III,IV,VI",
        "1,2,3,4,12,21",
        "2018,2019,2021",
        "Small,Medium,Large",
        "250 ml,500 ml,750 ml",
        "16GB,32GB,64GB",
        "with case,without case",
        "Left,Right",
        "Type A,Type B,Type C",
    )
]
# The sets of columns that each subject comes in.
LAYOUTS = {
    "person": [
        *(
            "name",
            "name",
            "email",
            "phone",
            "name phone",
            "name born",
            "name born street",
            "name address",
            "name street town",
        ),
        *(
            "name town zip",
            "first last email town",
            "name phone town",
            "first last street town",
            "first last born street",
            "first last born town",
        ),
        *("name phone email street", "name address phone email born", "first last street town zip born phone"),
        "name born address phone email id",
    ],
    "firm": ["name", "name", "name", "name town", "name address", "name street town zip phone"],
    "product": ["title", "title", "title brand", "brand code good variant", "code brand good"],
    "work": ["title", "title", "title town", "title maker class", "title maker class town"],
    "home": ["address", "street", "street town zip", "flat house town zip", "flat house town"],
    "value": ["word", "word", "code", "note", "email"],
}
# The columns that name a thing, and those of which some follow. Commas part alternatives.
VARIED_LAYOUTS = {
    "person": ("name,first last", "born town zip street phone email id,born town email,year+month+day town"),
    "firm": ("name", "street town zip phone,address phone"),
    "product": ("title", "brand code good variant"),
    "work": ("title,title maker", "class town"),
}


class Inventor(Typist):
    def variant(self, other: Thing | None = None) -> str:
        if other is None:
            return self.choice(self.choice(VARIANTS))
        options = next(options for options in VARIANTS if other["variant"] in options)
        return self.choice([option for option in options if option != other["variant"]])

    def home(self, neighbour: Thing | None = None) -> Thing:
        if neighbour:
            return neighbour | {part: self.next_to(neighbour[part]) for part in ["flat" if neighbour["flat"] else "no"]}
        town, code = (self.choice(self.towns) if self.towns else self.word("places")).split("|")
        flat = f"{self.choice(['Flat', 'Apt', 'Unit'])} {self.randint(1, 40)}" if self.random() < 0.35 else ""
        road = f"{self.word('streets')} {self.choice(ROADS)}"
        return {"no": self.number(self.randint(1, 4)), "road": road, "flat": flat, "town": town, "zip": code}

    def home_row(self, home: Thing) -> Thing:
        street, town = self.typed(f"{home['no']} {home['road']} {home['flat']}", 0.15), self.slip(home["town"], 0.08)
        parts = {"flat": home["flat"], "house": self.typed(f"{home['no']} {home['road']}", 0.15)}
        return {
            "street": street,
            "town": town,
            "zip": home["zip"],
            "address": f"{street}, {town} {home['zip']}",
        } | parts

    def person(self, relative: Thing | None = None) -> Thing:
        first, last = self.word("first_names"), relative["last"] if relative else self.word("surnames")
        born = str(date(1935, 1, 1) + timedelta(self.randrange(25_000)))
        own = {"first": first, "last": last, "born": born, "phone": self.number(10), "id": self.number(9)}
        own["email"] = f"{first[: self.choice([1, 20])]}.{last}{self.randrange(99)}@{self.choice(TRADES[:4])}.example"
        if not relative:
            return self.home() | own
        home = list(self.home())
        partner, twin, namesake, parent = [*home, "phone"], [*home, "born"], ["first"], [*home, "first"]
        shared = self.choices([home, partner, twin, namesake, parent], [6, 5, 3, 3, 1])[0]
        if self.random() < 0.15:  # a colleague
            shared, own["last"] = (
                [*partner, *self.sample(["first", "email"], self.randint(0, 2))],
                self.word("surnames"),
            )
        return self.home() | own | {part: relative[part] for part in shared}

    def person_row(self, person: Thing) -> Thing:
        person = person | (self.home() if self.sometimes(0.07) else {})
        person |= {part: self.person(person)[part] for part in ("phone", "email") if self.sometimes(0.08)}
        first = self.choice(self.nicknames.get(person["first"], [person["first"]])) if self.sometimes(0.08) else None
        first = person["first"][0] if self.sometimes(0.08) else self.slip(first or person["first"], 0.12)
        last = self.word("surnames") if self.sometimes(0.02) else self.slip(person["last"], 0.15)
        first, last = (last, first) if self.sometimes(0.03) else (first, last)
        forms = ["{} {}", "{1}, {0}", "Dr {} {}", f"{{}} {self.choice(LETTERS)} {{}}"]
        born, phone = (self.slip(person[part], 0.05, DIGITS) for part in ("born", "phone"))
        return self.home_row(person) | {
            "first": first,
            "last": last,
            "name": self.choices(forms, [12, 2, 1, 1])[0].format(first, last),
            "born": born,
            **dict(zip(("year", "month", "day"), born.split("-"), strict=True)),
            "phone": self.choice(["{}{}{}", "({}) {}-{}", "+1 {} {} {}"]).format(phone[:3], phone[3:6], phone[6:]),
            "email": self.slip(person["email"], 0.04),
            "id": self.slip(person["id"], 0.04, DIGITS),
        }

    def firm(self, sister: Thing | None = None) -> Thing:
        brand = self.choice(["{}", "{} {}", "{} and {}"]).format(self.word("surnames"), self.word("streets"))
        own = self.home() | {
            "brand": brand,
            "trade": " ".join(self.sample(TRADES, self.randint(1, 2))),
            "form": self.choice(FORMS),
        }
        own |= {"variant": self.choice(self.choice(VARIANTS[:4])) * (self.random() < 0.2), "phone": self.number(10)}
        if sister and sister["variant"]:
            return (
                self.choice([sister, own]) | {"brand": sister["brand"], "trade": sister["trade"]} | self.other(sister)
            )
        if sister and self.random() < 0.2:  # a subsidiary
            return sister | {"trade": f"{sister['trade']} {self.choice(TRADES)}", "phone": own["phone"]}
        return (
            own | {part: sister[part] for part in [self.choice(["brand", "trade"]), "form", "town"]} if sister else own
        )

    def other(self, thing: Thing) -> Thing:
        return {"variant": self.variant(thing)}

    def firm_row(self, firm: Thing) -> Thing:
        form = self.choice(["", "", *FORMS[:2]]) if self.sometimes(0.3) else firm["form"]
        name = f"{'The ' * self.sometimes(0.06)}{firm['brand']} {firm['trade']} {firm['variant']} {form}"
        return self.home_row(firm) | {"name": self.typed(name, 0.3), "phone": firm["phone"]}

    def product(self, sibling: Thing | None = None) -> Thing:
        if sibling:
            recoded = sibling["code"] and self.random() < 0.5
            return sibling | ({"code": self.next_to(sibling["code"])} if recoded else self.other(sibling))
        code = f"{''.join(self.choices(LETTERS, k=2))}-{self.number(self.randint(2, 4))}" * (self.random() < 0.6)
        return {"brand": self.word("surnames"), "good": self.choice(GOODS), "code": code, "variant": self.variant()}

    def product_row(self, product: Thing) -> Thing:
        code = product["code"].replace("-", self.choice(["-", "", " "]))
        parts = [self.slip(product["brand"], 0.1), code, self.slip(product["good"], 0.15), product["variant"]]
        parts = self.sample(parts, 4) if self.sometimes(0.2) else parts
        return {
            "title": " ".join(parts + self.sample(PUFF, 2 * self.sometimes(0.15))),
            "brand": product["brand"],
            "code": code,
            "good": self.slip(product["good"], 0.15),
            "variant": product["variant"],
        }

    def work(self, other: Thing | None = None) -> Thing:
        """Anything with a title and a maker. Its relatives differ in a word or a number of the title, or all of it."""
        words = [self.word(self.choice(["streets", "surnames"])) for _ in range(self.randint(2, 6))]
        own = {"title": " ".join(words), "variant": self.variant() * (self.random() < 0.4)}
        if not other:
            maker = f"{self.word('surnames')} {self.choice(TRADES)}"
            return own | {"maker": maker, "class": self.choice(GOODS[:4]), "town": self.home()["town"]}
        if other["variant"] and self.random() < 0.7:
            return other | self.other(other)
        title = other["title"].split()
        title[self.choice([0, -1, self.randrange(len(title))])] = words[0]
        return other | self.choice([{"title": " ".join(title)}] * 2 + [own])

    def work_row(self, work: Thing) -> Thing:
        words = [word[:4] if len(word) > 6 and self.sometimes(0.1) else word for word in work["title"].split()]
        words = self.sample(words, len(words)) if self.sometimes(0.1) else words
        title, maker = self.slip(f"{' '.join(words)} {work['variant']}", 0.5), self.typed(work["maker"], 0.2)
        return work | {"title": title, "maker": maker}

    def value(self, other: Thing | None = None) -> Thing:
        """Things that one short value names."""
        code = self.next_to(other["code"]) if other else f"{self.choice(LETTERS) * 2}-{self.number(self.randint(2, 6))}"
        note = " ".join(self.word("streets") for _ in range(self.randint(8, 40)))
        note = " ".join(other["note"].split()[:6]) + " " + note if other else note
        box, site = other["email"].split("@") if other else (self.word("first_names"), self.word("surnames"))
        box, site = (box, self.word("surnames")) if self.random() < 0.5 else (self.word("first_names"), site)
        return {"word": self.word("surnames"), "code": code, "note": note, "email": f"{box}@{site}"}

    def value_row(self, value: Thing) -> Thing:
        note = " ".join(self.slip(word, 0.05) for word in value["note"].split() if not self.sometimes(0.06))
        code = value["code"].replace("-", self.choice(["-", "", " "]))
        email = self.slip(value["email"].lower(), 0.4) + ".example"
        return {"word": self.slip(value["word"], 0.6), "code": code, "note": note, "email": email}

    def table(self, subject: str, things: int, varied: bool = False) -> Labelled:
        """A grouping, in which the first row of each entity is the cleanest.

        A `varied` one has any of its subject's columns, may have no relatives, and may be far cleaner or dirtier.
        """
        make: Callable[..., Thing] = getattr(self, subject)
        columns, noise = self.choice(LAYOUTS[subject]).split(), self.uniform(0.5, 1.6)
        related, repeated = self.uniform(0.1, 0.6), self.choice([0.3, 0.5, 0.6] if things < 30 else [0.03, 0.15, 0.5])
        if varied:
            names, others = (self.choice(each.split(",")).split() for each in VARIED_LAYOUTS[subject])
            columns = names + self.sample(others, self.randint(1, min(len(others), 4)))
            columns = " ".join(columns).replace("+", " ").split()
            noise, related, repeated = (
                2 ** self.uniform(-1, 2),
                related * self.randint(0, 1),
                self.uniform(0.2, 0.9) ** 2,
            )
        blanks = self.choice([0, 0, 0.05, 0.15, 0.3]) * (len(columns) > 2)
        self.towns = [self.word("places") for _ in range(self.choice([0, 1 + things // 4, 1 + things // 20]))]
        made, rows, seen = [make()], [], set()
        while len(made) < things:
            made.append(make(made[-1]) if self.random() < related else make())
        for entity, thing in enumerate(made):
            for copy in range(6):
                self.noise = noise if copy else 0
                row = getattr(self, f"{subject}_row")(thing)
                if (not copy and (clean := tuple(map(row.get, columns))) in seen) or (
                    copy and self.random() > repeated
                ):
                    break  # Nothing could tell it from an earlier thing, or it has rows enough.
                seen.add(clean)
                rows.append([entity, *(None if self.random() < blanks else row[name] for name in columns)])
        # A stray word, or the rest of a row without its name, is a thing of its own.
        for entity in range(things, things + self.choice([0, 0, 1 + things // 20])):
            _, name, *rest = self.choice(rows)
            if len(words := (name or "").split()) > 2:
                rows.append([entity, self.choice(words), *[None] * len(rest)])
            elif len(rest) > 1:
                rows.append([entity, None, *(value if self.random() < 0.4 else None for value in rest)])
        return Labelled(columns, pd.DataFrame(rows, columns=["entity", *columns]))
