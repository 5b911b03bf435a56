"""The layers of Vaswani et al. (2017), which BERT and GPT have too: a norm follows each sum.

Their configuration has `features`, `heads`, `mlp_features`, `activation` and `norm_epsilon`.
"""

from flax import linen as nn
from jaxtyping import Array, Float

from verbalize.flax_models.attention import Attention, Memory
from verbalize.flax_models.dropout import NO_DROPOUT, Dropout
from verbalize.flax_models.layers import FeedForward, LayerNorm
from verbalize.flax_models.stacks import Glance, Part, Past, Source


class Sublayers(Part):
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

    def attended(
        self, x: Array, bias: Array, dropout: Dropout, past: Past | None = None
    ) -> tuple[Array, Memory]:
        own = self.attention.memorize(x, past)
        attended = dropout(self.attention(x, own, bias, dropout), *self.path, "attended")
        return self.attention_norm(x + attended), own

    def mixed(self, x: Array, dropout: Dropout) -> Array:
        # Unlike T5's, these drop no hidden units.
        return self.mlp_norm(x + dropout(self.mlp(x, NO_DROPOUT), *self.path, "mixed"))


class EncoderLayer(Sublayers):
    def __call__(
        self, x: Float[Array, "B S D"], bias: Float[Array, "B 1 S S"], dropout: Dropout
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
        query, own = self.attended(x, bias, dropout, past)
        cross = self.encoder_decoder_attention
        read = cross(query, cross.memorize(source), source_bias, dropout)
        x = self.encoder_decoder_attention_norm(query + dropout(read, *self.path, "read"))
        return self.mixed(x, dropout), Glance(query, x), own
