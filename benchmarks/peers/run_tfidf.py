"""Plain trigram TF-IDF: the cosine of the columns joined by spaces, cut at a threshold."""

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import TfidfVectorizer
from sparse_dot_topn import sp_matmul_topn

from benchmarks.peers import CORES, parser

NEIGHBOURS = 20  # of each row in a grouping


def main() -> None:
    arguments = parser(__doc__, threshold=0.7)
    arguments.add_argument("--on", nargs="+", required=True)
    args = arguments.parse_args()
    frames = [pd.read_parquet(path, columns=["id", *args.on]) for path in args.tables]
    texts = [frame[args.on].astype("string").fillna("").agg(" ".join, axis=1) for frame in frames]
    vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), strip_accents="unicode", dtype=np.float32)
    vectoriser.fit(pd.concat(texts))
    ours, theirs, grouping = vectoriser.transform(texts[0]), vectoriser.transform(texts[-1]), len(frames) == 1
    near = sp_matmul_topn(ours, theirs.T, NEIGHBOURS if grouping else 1, args.threshold, n_threads=CORES)
    result = frames[0][["id"]].copy()
    if grouping:
        result["_key_out"] = connected_components(near, directed=False)[1]
    else:
        rows, best = near.nonzero()
        result["Ref_id"] = pd.Series(frames[1]["id"].to_numpy()[best], index=rows, dtype=object)
    result.to_parquet(args.out)


if __name__ == "__main__":
    main()
