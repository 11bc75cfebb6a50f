import pytest

from bertcls.data.language import language_of

ENGLISH = [
    "card declined",
    "Top up failed?",
    "PIN reset",
    "Oil prices slip",
    "Best café in town",
    "refund pls",
]
CHINESE = ["房间很干净，服务也好", "这个iPhone的电池不行", "物流太慢了", "質量不錯，下次再買"]
FRENCH = ["Je n'ai pas recu ma carte", "livraison rapide", "Le colis est arrivé cassé"]


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        (ENGLISH, "en"),
        (ENGLISH * 10 + FRENCH, "en"),
        (["", "123", "!!"], "en"),
        ([], "en"),
        (CHINESE, "zh"),
        (["好", "差", "不错", "一般"], "zh"),
        (FRENCH, "multilingual"),
        (["Wo ist meine Karte?", "Sehr gute Ware"], "multilingual"),
        (["El pedido llegó tarde", "muy mal servicio"], "multilingual"),
        (["部屋はとても綺麗でした", "配送が遅い"], "multilingual"),
        (["배송이 너무 늦어요", "품질이 좋아요"], "multilingual"),
        (["Заказ пришёл поздно", "Отличный товар"], "multilingual"),
        (ENGLISH * 500 + CHINESE * 200, "multilingual"),
        (CHINESE * 3 + ["The room was clean and the staff were kind"] * 4, "multilingual"),
    ],
)
def test_language(texts, language):
    assert language_of(texts) == language
