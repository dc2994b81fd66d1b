"""The search's own random keys."""

import jax
import numpy as np

from jaxsched._backend.keys import light_key, words_of

ROOT = light_key(np.zeros(2, np.uint32))


@jax.jit
def family(key):
    """`[65536, 2]` words and `[65536, 8]` draws, of keys that descend as a search's do."""

    def children(key):
        return jax.vmap(jax.random.fold_in, (None, 0))(jax.random.split(key, 3)[2], np.arange(16))

    keys = jax.vmap(children)(
        jax.vmap(lambda key: jax.random.split(key, 64))(jax.random.split(key, 64)).ravel()
    )
    return jax.vmap(words_of)(keys.ravel()), jax.vmap(lambda key: jax.random.uniform(key, (8,)))(keys.ravel())


def test_related_keys_differ_and_draw_independently():
    words, draws = map(np.asarray, family(ROOT))
    assert len(np.unique(words, axis=0)) == len(words)
    neighbours = [draws, *(np.roll(draws, step, axis=0) for step in (1, 16, 1024))]
    for column in np.hstack(neighbours).T[1:]:
        counts = np.histogram2d(draws[:, 0], column, 16)[0]
        # Chi-squared with 255 degrees of freedom, within five standard deviations.
        assert abs(((counts - 256) ** 2 / 256).sum() - 255) < 5 * 510**0.5


def test_the_descent_of_a_key_holds_no_mixing():
    """Compiling a chain of shifts and exclusive ors takes time that is exponential in its length."""

    def descend(words):
        return words_of(jax.random.fold_in(jax.random.split(light_key(words))[0], 7))

    assert "xor" not in jax.jit(descend).lower(np.zeros(2, np.uint32)).as_text()
