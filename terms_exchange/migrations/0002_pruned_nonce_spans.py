from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("terms_exchange", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="PrunedSpan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("first_created", models.BigIntegerField()),
                ("last_created", models.BigIntegerField()),
                ("keep_until", models.BigIntegerField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="nonce",
            name="created",
            field=models.BigIntegerField(db_default=0),
        ),
    ]
