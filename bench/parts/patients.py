"""Made-up patients in any number, and sentences about them that spell their values in other ways than the table."""

import numpy as np
import polars as pl
from faker import Faker

_POOL = 30_000  # streets and towns that are drawn from, since Faker takes a while over each
_ILLNESSES = (
    "asthma,gout,migraine,epilepsy,psoriasis,anaemia,depression,hypertension,hepatitis C,type 2 diabetes,heart failure,"
    "breast cancer,atrial fibrillation,bipolar disorder,multiple sclerosis,chronic kidney disease"
)
SENTENCES = {
    "name and birth date": "{last}, {first} was born on {born:%-d %B %Y}.",
    "initial and birth date": "{first:.1}. {last} (DOB {born:%m/%d/%y}) has {illness}.",
    "name and address": "{first} {last} lives at {street}.",
    "name and illness": "{first} {last} is being treated for {illness}.",
    "town and birth date": "A patient from {town} ({postcode}), born {born:%d.%m.%Y}, has {illness}.",
    "telephone number": "Leave a message at +1{phone_digits}.",
    "record number": "See medical record {record_digits}.",
    "row as CSV": "{first},{last},{sex},{born},{town},{postcode},{illness},{balance}",
}


def patient_table(rows: int, random_seed: int, locale: str = "en_US") -> pl.DataFrame:
    """Return patients with 15 columns. Names are as frequent as Faker's lists say."""
    rng, fake = np.random.default_rng(random_seed), Faker(locale)
    fake.seed_instance(random_seed)

    def drawn(make) -> pl.Series:
        pool = pl.Series([make() for _ in range(min(rows, _POOL))])
        return pool if rows <= _POOL else pool.gather(rng.integers(0, _POOL, rows))

    def digits(count: int) -> pl.Series:
        return pl.Series(rng.integers(0, 10**count, rows)).cast(pl.String).str.zfill(count)

    def one_of(choices: list[str]) -> pl.Series:
        return pl.Series(choices).gather(rng.integers(0, len(choices), rows))

    house = pl.Series(rng.integers(1, 10 ** rng.integers(2, 6, rows))).cast(pl.String)
    return pl.DataFrame(
        {
            "record": "MRN-" + digits(7),
            "first": drawn(fake.first_name),
            "last": drawn(fake.last_name),
            "sex": one_of(["F", "M"]),
            "born": pl.Series(rng.integers(-13_000, 13_000, rows), dtype=pl.Int32).cast(pl.Date),
            "street": house + " " + drawn(fake.street_name),
            "town": drawn(fake.city),
            "postcode": digits(5),
            "phone": "(" + one_of([str(area) for area in range(201, 990, 7)]) + ") " + digits(3) + "-" + digits(4),
            "email": drawn(fake.user_name) + digits(4) + "@" + one_of(["mailhost.net", "postbox.org"]),
            "ssn": digits(3) + "-" + digits(2) + "-" + digits(4),
            "iban": "DE" + digits(10) + digits(10),
            "account": digits(10),
            "illness": one_of(_ILLNESSES.split(",")),
            "balance": rng.lognormal(7, 1.2, rows).round(2),
        }
    )


def mentions(patients: pl.DataFrame, sentence: str) -> list[str]:
    """Return the sentence about each of the patients."""
    digits = {f"{name}_digits": pl.col(name).str.replace_all(r"\D", "") for name in ("phone", "record")}
    return [sentence.format(**row) for row in patients.with_columns(**digits).to_dicts()]
