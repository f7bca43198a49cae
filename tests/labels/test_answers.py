def test_a_class_that_labels_leaves_out_is_no_other_naming():
    rows = list("ab" + "cd" * 20)
    assert score(rows, rows, labels=["a", "b"], unknown_prediction="wrong")["macro"]["f1"] == 1
