"""One small data set, in every label format."""

import json

from PIL import Image

CAT, DOG = (20, 10, 40, 30), (100, 50, 60, 20)
VOC_OBJECT = """<object><name>{}</name><difficult>{}</difficult><bndbox>
<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"""
VOC_OBJECTS = VOC_OBJECT.format("cat", 0, 21, 11, 60, 40) + VOC_OBJECT.format(
    "dog", 1, 101, 51, 160, 70
)
COCO = {
    "images": [{"id": 7, "file_name": "a 1.png"}, {"id": 8, "file_name": "b.png"}],
    "annotations": [
        {"image_id": 7, "category_id": 1, "bbox": CAT},
        {"image_id": 7, "category_id": 2, "bbox": DOG, "iscrowd": 1},
    ],
    "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
}
YOLO = "0 0.2 0.25 0.2 0.3\n1 0.5 0.5 0.8 0.5 0.8 0.7\n"
FORMATS = {
    "csv": {
        "l.txt": "image,x,y,width,height,class\nimages/a 1.png,20,10,40,30,cat\n"
        "images/a 1.png,100,50,60,20,dog\nimages/b.png,,,,,\n"
    },
    "info": {"l.dat": "images\\a 1.png  2  20 10 40 30\t100 50 60 20\n\n# none\nimages/b.png\n"},
    "coco": {"annotations/l.json": json.dumps(COCO)},
    "voc": {
        "Annotations/a 1.xml": f"<annotation><filename>z.png</filename>{VOC_OBJECTS}</annotation>",
        "Annotations/b.xml": "<annotation><filename>b.png</filename></annotation>",
    },
    "yolo": {"data.yaml": "train: ../images\nnames: [cat, dog]\n", "labels/a 1.txt": YOLO},
    "darknet": {"classes.txt": "cat\ndog\n", "images/a 1.txt": YOLO},
}


def write_data_set(folder, files, windows=False):
    (folder / "images").mkdir()
    for name in ("a 1.png", "b.png"):
        Image.new("L", (200, 100)).save(folder / "images" / name)
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        saved = "\ufeff" + text.replace("\n", "\r\n") + "\r\n" if windows else text
        (folder / name).write_bytes(saved.encode())
    return folder / next(iter(files))
