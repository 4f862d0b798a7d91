import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from haarware import InputError, Recogniser
from haarware.media.pictures import find_pictures
from haarware.recognition.faces import as_face
from haarware.recognition.gallery import Person
from haarware.recognition.gallery_file import gallery_bytes
from haarware.train.recognition.enrolment import remove_people
from haarware.train.recognition.learning import learn_gallery
from haarware.train.recognition.projection import scatter
from haarware.train.recognition.threshold import choose_threshold
from support.needs import DATA, needs_data
from support.people import hard_faces, synthetic_faces, synthetic_people


def names(recogniser, faces):
    return [identity.name for identity in recogniser.identify_faces(np.array(faces))]


@pytest.mark.parametrize(("people", "pictures"), [(1, 1), (1, 4), (2, 1), (3, 12), (20, 3)])
def test_people_are_named_and_strangers_are_not(people, pictures):
    gallery = learn_gallery(synthetic_people(people, pictures))
    known = np.concatenate([synthetic_faces(n, 10, seed=1) for n in range(people)])
    truth, recogniser = np.repeat(gallery.names, 10), Recogniser(gallery)
    assert names(Recogniser(gallery, closed_set=True), known) == truth.tolist()
    assert np.mean(names(recogniser, known) == truth) >= (0.9 if pictures > 1 else 0.3)
    strangers = np.concatenate([synthetic_faces(n, 1) for n in range(100, 300)])
    assert names(recogniser, strangers).count(None) >= 190
    assert set(names(recogniser, hard_faces())) == {None}


def test_removal_gives_the_gallery_that_never_knew_them():
    people = synthetic_people(5)
    removed = remove_people(learn_gallery(people), ["p001", "p003"])
    assert gallery_bytes(removed) == gallery_bytes(learn_gallery(people[::2][::-1]))


def test_the_gallery_does_not_depend_on_the_number_of_cores():
    files = set()
    for threads in 1, 2:
        with threadpool_limits(threads):
            files.add(gallery_bytes(learn_gallery(synthetic_people(5))))
    assert len(files) == 1


def test_blank_or_identical_people_make_a_gallery_that_names_nobody():
    for face in np.zeros((32, 32), np.uint8), synthetic_faces(0, 1)[0]:
        gallery = learn_gallery([Person.from_faces(name, [face]) for name in "abc"])
        assert names(Recogniser(gallery), [face, *synthetic_faces(1, 3)]) == [None] * 4


@pytest.mark.parametrize("name", ["", "a\nb", "\udcff", "x" * 256])
def test_unprintable_names_are_refused(name):
    with pytest.raises(InputError, match="a name is"):
        learn_gallery([Person.from_faces(name, synthetic_faces(0, 1))])


def test_the_threshold_follows_the_strangers_but_not_below_the_floor():
    scores = np.arange(1000, 2000)
    assert 0.01 < np.mean(scores >= choose_threshold(scores.tolist(), 200)) <= 0.02
    assert choose_threshold([0, 0], 2) == choose_threshold([], 2) > 1400


@needs_data
def test_real_faces_held_out_from_the_training_half():
    folders = sorted((DATA / "people" / "train").iterdir())
    faces = {folder.name: [as_face(path) for path in find_pictures([folder])] for folder in folders}
    strangers = [faces.pop(folder.name) for folder in folders[::3]]
    gallery = learn_gallery(
        Person.from_faces(name, own[:1] + own[2:]) for name, own in faces.items()
    )
    queries, truth = [own[1] for own in faces.values()], np.array(list(faces))
    assert np.mean(names(Recogniser(gallery, closed_set=True), queries) == truth) >= 0.93
    assert np.mean(names(Recogniser(gallery), queries) == truth) >= 0.65
    answers = names(Recogniser(gallery), np.concatenate(strangers))
    assert answers.count(None) >= 0.95 * len(answers)


def test_the_scatter_of_people_with_few_and_many_pictures_is_the_plain_sum():
    rng = np.random.default_rng(0)
    people = [rng.integers(0, 113, (count, 24, 576), np.uint8) for count in (2, 400, 1)]
    expected = sum(np.cov(own.reshape(-1, 576).T, bias=True) * len(own) for own in people)
    assert np.abs(scatter(people) - expected).max() < 1e-4 * expected.max()
