import inspect

import bench


def test_every_public_name_is_there_and_no_module_hides_it():
    public = [getattr(bench, name) for name in bench.__all__]
    assert len(public) > 50
    assert not [item for item in public if inspect.ismodule(item)]
