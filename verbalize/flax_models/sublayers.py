"""The layers of Vaswani et al. (2017), which BERT, the GPTs and PEGASUS have too.

Their configuration has `features`, `heads`, `mlp_features`, `activation` and `norm_epsilon`.
"""

from flax import linen as nn
from jaxtyping import Array, Float

from verbalize.flax_models.attention import Attention, Memory
from verbalize.flax_models.dropout import NO_DROPOUT, Dropout
from verbalize.flax_models.layers import FeedForward, LayerNorm
from verbalize.flax_models.stacks import Glance, Part, Past, Source


class Sublayers(Part):
    """A norm follows each sum."""

    def setup(self) -> None:
        config = self.config
        self.attention = self.new_attention()
        self.attention_norm = LayerNorm(config.norm_epsilon)
        self.mlp = FeedForward(config.mlp_features, (config.activation,), self.dtype, use_bias=True)
        self.mlp_norm = LayerNorm(config.norm_epsilon)

    @nn.nowrap
    def new_attention(self) -> Attention:
        config, width = self.config, self.config.features // self.config.heads
        sizes = config.features, config.heads, width
        return Attention(*sizes, self.dtype, self.attend, use_bias=True, logit_scale=width**-0.5)

    @nn.nowrap
    def before(self, norm: LayerNorm, x: Array) -> Array:
        return x

    @nn.nowrap
    def after(self, norm: LayerNorm, x: Array) -> Array:
        return norm(x)

    def attended(
        self, x: Array, bias: Array, dropout: Dropout, past: Past | None = None
    ) -> tuple[Array, Memory]:
        own = self.attention.memorize(query := self.before(self.attention_norm, x), past)
        attended = dropout(self.attention(query, own, bias, dropout), *self.path, "attended")
        return self.after(self.attention_norm, x + attended), own

    def mixed(self, x: Array, dropout: Dropout) -> Array:
        # Unlike T5's, these drop no hidden units.
        mixed = self.mlp(self.before(self.mlp_norm, x), NO_DROPOUT)
        return self.after(self.mlp_norm, x + dropout(mixed, *self.path, "mixed"))


class NormFirst(Sublayers):
    """Mixed into a layer, it moves each norm to the start of its sublayer."""

    before, after = Sublayers.after, Sublayers.before


class EncoderLayer(Sublayers):
    def __call__(
        self, x: Float[Array, "B S D"], bias: Float[Array, "B #H S S"], dropout: Dropout
    ) -> Float[Array, "B S D"]:
        return self.mixed(self.attended(x, bias, dropout)[0], dropout)


class DecoderLayer(Sublayers):
    def setup(self) -> None:
        super().setup()
        self.encoder_decoder_attention = self.new_attention()
        self.encoder_decoder_attention_norm = LayerNorm(self.config.norm_epsilon)

    def __call__(
        self,
        x: Float[Array, "B T D"],
        bias: Float[Array, "B 1 T T"],
        source: Source,
        source_bias: Float[Array, "B 1 #T S"],
        dropout: Dropout,
        past: Past | None,
    ) -> tuple[Float[Array, "B T D"], Glance, Memory]:
        x, own = self.attended(x, bias, dropout, past)
        cross, norm = self.encoder_decoder_attention, self.encoder_decoder_attention_norm
        query = self.before(norm, x)
        read = cross(query, cross.memorize(source), source_bias, dropout)
        x = self.after(norm, x + dropout(read, *self.path, "read"))
        return self.mixed(x, dropout), Glance(query, x), own
