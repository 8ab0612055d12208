from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("terms_exchange", "0011_removed_sites"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="pathrule",
            options={
                "default_permissions": (),
                "ordering": ("pk",),
                "permissions": (("change_terms", "Can edit the terms"),),
                "verbose_name": "terms for crawlers",
                "verbose_name_plural": "terms",
            },
        ),
    ]
