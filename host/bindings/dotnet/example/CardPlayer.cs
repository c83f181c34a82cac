using Retick;

namespace Example;

/// <summary>Plays a game such as `bluff`: presses the first button, or else picks the first card.</summary>
internal static class CardPlayer
{
    public static void Play(Client client, in Picture picture)
    {
        World world = picture.World;
        if (!world.TryGetColumn("view.panel", out Column panels) ||
            !world.TryGetColumn("view.button", out Column buttons))
        {
            return;
        }
        if (HasChanged(picture, "view.panel") && panels.Count > 0)
        {
            Console.WriteLine(panels.RowAt(0).GetText("title").ToString());
        }
        // A choice takes a round trip. Waiting for the buttons to change sends each only once.
        if (!HasChanged(picture, "view.button") || buttons.Count == 0)
        {
            return;
        }
        if (buttons.RowAt(0).GetUint("disabled") == 0)
        {
            ChooseFirst(client, buttons);
        }
        else if (world.TryGetColumn("view.pick", out Column cards) && cards.Count > 0)
        {
            ChooseFirst(client, cards);
        }
    }

    private static bool HasChanged(in Picture picture, string component)
    {
        Changes changes = picture.GetChanges(component);
        return !changes.Added.IsEmpty || !changes.Changed.IsEmpty;
    }

    private static void ChooseFirst(Client client, in Column column)
    {
        Row row = column.RowAt(0);
        Console.WriteLine($"  chooses {row.GetText("label").ToString()}");
        client.Choose(new Choice(column.Entities[0], row.GetUint("index")));
    }
}
