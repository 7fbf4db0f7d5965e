import gc
import weakref

from daemon.runtime import garbage


class Ring:
    def __init__(self):
        self.next = self


def test_what_is_set_aside_is_left_out_of_collections_until_the_next_call():
    ring = Ring()
    seen = weakref.ref(ring)
    garbage.set_aside()
    del ring
    gc.collect()
    assert seen() is not None
    garbage.set_aside()
    assert seen() is None
