"""Rebuilds the cascade's packaged heads: python -m hardening.second_starter CORPORA"""

import argparse
from pathlib import Path

import safetensors.numpy

from gateway.scoring.starter import load_starter
from training.cascade.fit import STARTER_HEADS, load_encoder, second_for
from training.cascade.model import Second, heads_to_arrays
from training.dataset import written_examples
from training.reference import MAIL_SETS, SMS_SETS, read_split
from training.samples import STARTER_ONLY
from training.splits import with_sides
from training.travelling import TravellingReader


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder of unpacked corpora")
    corpora, reader = parser.parse_args().corpora, TravellingReader()
    real = [e for name in MAIL_SETS + SMS_SETS for e in read_split(corpora, name, "train", reader)]
    written = written_examples(reader) + written_examples(reader, STARTER_ONLY)
    encoder = load_encoder()
    second = second_for(load_starter(), Second(encoder, {}), with_sides(real) + written)
    arrays = {"fingerprint": encoder.arrays["fingerprint"], **heads_to_arrays(second.heads)}
    STARTER_HEADS.write_bytes(safetensors.numpy.save(arrays))
    print(f"Wrote {STARTER_HEADS}")


if __name__ == "__main__":
    main()
