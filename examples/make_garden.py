"""Write garden.csv, a made-up table: sunshine -> temperature -> growth <- soil, and rain on its own."""

from pathlib import Path

import numpy as np
import pandas as pd

N = 400
rng = np.random.default_rng(0)
sunshine = rng.uniform(0, 12, N)
temperature = 10 + 1.5 * sunshine + rng.normal(0, 2.5, N)
soil = rng.choice(["clay", "loam", "sand"], N)
# Plants grow best when it is mild, so growth has almost no correlation with either cause.
growth = 9 * np.exp(-(((temperature - 19) / 6) ** 2)) + 2 * (soil == "loam") + rng.normal(3, 1, N)
columns = {"sunshine": sunshine, "temperature": temperature, "rain": rng.gamma(2, 3, N), "soil": soil, "growth": growth}
pd.DataFrame(columns).round(2).to_csv(Path(__file__).with_name("garden.csv"), index=False)
