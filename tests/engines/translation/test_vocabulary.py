import json
import shutil

from engines.translation.load import fetch
from engines.translation.vocabulary import Vocabulary, find_tokenizer
from tests.support import config_with, store


def test_a_piece_that_the_model_lacks_is_spelled_with_shorter_ones(tmp_path):
    shutil.copy(find_tokenizer(fetch(config_with().translation, store()).model), tmp_path)
    (tmp_path / "shared_vocabulary.json").write_text(json.dumps(["<unk>", "▁per", "hap", "s", "▁"]))
    vocabulary = Vocabulary(tmp_path)
    assert vocabulary.encode("perhaps") == ["▁per", "hap", "s"]
    assert vocabulary.decode(["▁per", "hap", "s", "<unk>"]) == "perhaps"
    assert not vocabulary.can_spell("maybe")
