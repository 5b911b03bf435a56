"""The shapes of the published T5 1.0 models (Raffel et al. 2020, section 3.7)."""

from verbalize.flax_models.t5 import T5Config


def _t5(features: int, heads: int, head_features: int, mlp_features: int, layers: int) -> T5Config:
    return T5Config(
        features=features,
        heads=heads,
        head_features=head_features,
        mlp_features=mlp_features,
        encoder_layers=layers,
        decoder_layers=layers,
    )


T5_SIZES = {
    "small": _t5(512, 8, 64, 2048, 6),
    "base": _t5(768, 12, 64, 3072, 12),
    "large": _t5(1024, 16, 64, 4096, 24),
    "3b": _t5(1024, 32, 128, 16384, 24),
    "11b": _t5(1024, 128, 128, 65536, 24),
}
